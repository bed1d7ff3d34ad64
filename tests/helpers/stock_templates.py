"""The chat templates in TRL's package, conversations to try on them, and what `transformers` makes of each pair.

Every part of a conversation has a word of its own. Those that the assistant writes begin with "Own", and the others
with "Given", so a text shows by itself what it has lost, and a mask what it wrongly covers.
"""

import functools
import importlib.util
import itertools
import json
import re
from pathlib import Path

import tokenizers
from tokenizers import decoders, models, pre_tokenizers

from helpers.conversations import assistant, user
from tok.vocab.vocabulary import Vocab

FOLDER = Path(importlib.util.find_spec("trl").origin).with_name("chat_templates")
TEMPLATES = {path.stem: path.read_text() for path in sorted(FOLDER.glob("*.jinja"))}
ROLES = {"bos": "<s>", "eos": "</s>"}
# Models differ in whether tags such as <think> and <tool_call> are special tokens, so both are tried.
FEW_SPECIAL = (
    r"<\|[^\s<>|]+\|?>|<[^\s<>|]+\|>|<｜[^\s<>｜]+｜>|<(?:start|end)_of_\w+>|<sop>|\[/?[A-Zg][A-Z_]{3,}\]"
)
MANY_SPECIAL = FEW_SPECIAL + r"|</?(?:think|tool_call|tool_response|function_calls|assistant|user|system)>"


def tool(name):
    properties = {"port": {"type": "string", "description": "A port."}}
    schema = {"type": "object", "properties": properties, "required": ["port"]}
    return {
        "type": "function",
        "function": {"name": name, "description": f"Given_{name}", "parameters": schema},
    }


def calling(*numbers, **more):
    calls = [
        {
            "id": f"abc12345{n}",
            "type": "function",
            "function": {"name": "tide", "arguments": {"port": f"Own_port{n}"}},
        }
        for n in numbers
    ]
    return {"role": "assistant", **more, "tool_calls": calls}


def result(number, content=None, role="tool"):
    content = content or f"Given_result{number}"
    return {"role": role, "name": "tide", "tool_call_id": f"abc12345{number}", "content": content}


def with_tools(*messages):
    return {"messages": [ASK, *messages], "tools": [tool("tide"), tool("wind")]}


ASK, ASK_AGAIN = user("Given_question?"), user("Given_more?")
ANSWER, FIRST = assistant("Own_answer."), assistant("Own_first.")
THINKING = [{"type": "thinking", "thinking": "Own_thought."}, {"type": "text", "text": "Own_answer."}]
CONVERSATIONS = {
    "plain": {"messages": [ASK, ANSWER]},
    "multi-turn": {"messages": [ASK, FIRST, ASK_AGAIN, ANSWER]},
    "system": {"messages": [{"role": "system", "content": "Given_system."}, ASK, FIRST, ASK_AGAIN, ANSWER]},
    "developer": {"messages": [{"role": "developer", "content": "Given_system."}, ASK, ANSWER]},
    "reasoning": {"messages": [ASK, ANSWER | {"reasoning_content": "Own_thought."}]},
    "thinking parts": {"messages": [ASK, assistant(THINKING)]},
    "inline reasoning": {"messages": [ASK, assistant("<think>\nOwn_thought.\n</think>\n\nOwn_answer.")]},
    "earlier reasoning": {"messages": [ASK, FIRST | {"reasoning_content": "Earlier."}, ASK_AGAIN, ANSWER]},
    "earlier inline": {
        "messages": [ASK, assistant("<think>\nEarlier.\n</think>\n\nOwn_first."), ASK_AGAIN, ANSWER]
    },
    "earlier channel": {
        "messages": [ASK, assistant("<|channel>thought\nEarlier.\n<channel|>Own_first."), ASK_AGAIN, ANSWER]
    },
    "call": {"messages": [ASK, calling(1, content=""), result(1), ANSWER]},
    "tools": with_tools(calling(1, content=""), result(1), ANSWER),
    "ends in a call": {"messages": [ASK, calling(1, content="")]},
    "null content": {"messages": [ASK, calling(1, content=None), result(1), ANSWER]},
    "text beside a call": {"messages": [ASK, calling(1, content="Own_beside."), result(1), ANSWER]},
    "parallel calls": {"messages": [ASK, calling(1, 2, content=""), result(1), result(2), ANSWER]},
    "calls in a row": {
        "messages": [ASK, calling(1, content=""), result(1), calling(2, content=""), result(2), ANSWER]
    },
    "two rounds": with_tools(
        calling(1, content=""), result(1), FIRST, ASK_AGAIN, calling(2, content=""), result(2), ANSWER
    ),
    "reasoning before a call": with_tools(calling(1, content="", reasoning_content="Own_thought.")),
    "object result": {
        "messages": [ASK, calling(1, content=""), result(1, {"height": "Given_result1"}), ANSWER]
    },
    "environment": {"messages": [ASK, calling(1, content=""), result(1, role="environment"), ANSWER]},
}


def words_of(value):
    return set(re.findall(r"(?:Own|Given)_[a-z]+\d?", json.dumps(value)))


@functools.cache
def tokenizer_for(name, special):
    """Return a tokenizer with a token for each byte, and for each special token of the template."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = tokenizers.Tokenizer(models.BPE({piece: n for n, piece in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    texts = [TEMPLATES[name], written(name, CONVERSATIONS["plain"]) or ""]  # some tokens are put together
    tokenizer.add_special_tokens(sorted({*ROLES.values(), *re.findall(special, " ".join(texts))}))
    return tokenizer


def vocab_for(name, special, parse_special=False):
    return Vocab(tokenizer_for(name, special).to_str().encode(), ROLES, parse_special)


def written(name, record, marks=False, **variables):
    """Return the text of `transformers`, with its spans if `marks`, or None if the template raises."""
    from transformers.utils import chat_template_utils as theirs

    variables |= {"bos_token": "<s>", "eos_token": "</s>", "tools": record.get("tools")}
    try:
        if any(message.get("content", "") is None for message in record["messages"]):
            # It drops null keys, so this goes round that step to the template as it has compiled it.
            compiled = theirs._compile_jinja_template(TEMPLATES[name])
            given = {"messages": record["messages"], "documents": None, "add_generation_prompt": False}
            texts, spans = zip(
                theirs._render_with_assistant_indices(compiled, **given, **variables), strict=True
            )
        else:
            texts, spans = theirs.render_jinja_template(
                [record["messages"]],
                chat_template=TEMPLATES[name],
                return_assistant_tokens_mask=marks,
                **variables,
            )
    except Exception:
        return None
    return (texts[0], spans[0]) if marks else texts[0]


def _text_arguments(message):
    calls = [
        call | {"function": call["function"] | {"arguments": json.dumps(call["function"]["arguments"])}}
        for call in message.get("tool_calls", ())
    ]
    return message | {"tool_calls": calls} if calls else message


def _without_content(message):
    is_blank = "tool_calls" in message and not message.get("content")
    return {key: value for key, value in message.items() if key != "content" or not is_blank}


def _thinking_parts(message):
    if "reasoning_content" not in message or not isinstance(message.get("content"), str):
        return message
    text = [{"type": "text", "text": message["content"]}] if message["content"] else []
    rest = {key: value for key, value in message.items() if key != "reasoning_content"}
    return rest | {"content": [{"type": "thinking", "thinking": message["reasoning_content"]}, *text]}


OTHER_WAYS = [
    _text_arguments,
    lambda m: m | {"content": ""} if "tool_calls" in m and not m.get("content") else m,
    lambda m: m | {"content": None} if "tool_calls" in m and not m.get("content") else m,
    lambda m: m | {"content": json.dumps(m["content"])} if isinstance(m.get("content"), dict) else m,
    lambda m: m | {"role": "tool"} if m["role"] == "environment" else m,
    _thinking_parts,
    lambda m: (
        m | {"content": [{"type": "text", "text": m["content"]}]} if isinstance(m.get("content"), str) else m
    ),
]


def ways_to_give(record):
    """Yield the record as a user would give it to `transformers`, and then in the other ways that say the same."""
    messages = [
        ANSWER | {"reasoning_content": "Own_thought."} if m.get("content") == THINKING else m
        for m in record["messages"]
    ]
    messages = [_without_content(m) if m.get("content", "") is None else m for m in messages]
    seen = []
    for size in range(4):
        for ways in itertools.combinations(OTHER_WAYS, size):
            changed = functools.reduce(lambda so_far, way: list(map(way, so_far)), ways, messages)
            if changed not in seen:
                seen.append(changed)
                yield record | {"messages": changed}


def whole_writing(name, record, **variables):
    """Return the record in the first way that the template writes with nothing lost, and the text; or None."""
    for way in ways_to_give(record):
        text = written(name, way, **variables)
        if (
            text
            and words_of(record) <= words_of(text)
            and not re.search("['\"]type['\"]: ['\"](text|think)", text)
        ):
            return way, text
    return None
