"""The layouts of well-known data sets and of the providers' APIs give what OpenAI's plain shape gives."""

import json
from pathlib import Path

import pytest

import tok
from helpers.conversations import QWEN, assistant, expected, shard_chats, stored, user
from helpers.support import write

SYSTEM = {"role": "system", "content": "Be brief."}
PLAIN = [user("Tide?"), assistant("Three.")]
WITH_CONTEXT = [user("Tide?\n\nIt is 3m."), PLAIN[1]]
TWO_TURNS = [user("Hi."), assistant("Hello.\nHuman: hm"), *PLAIN]
SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}}
ABOUT = {"name": "tide", "description": "Height"}
TOOL = ABOUT | {"parameters": SCHEMA}
CALL = {"name": "tide", "arguments": {"port": "Oban"}}
CALLS = {"role": "assistant", "tool_calls": [{"type": "function", "function": CALL}]}
ROUND = [SYSTEM, PLAIN[0], CALLS, {"role": "tool", "content": "3m"}, PLAIN[1]]
PORT = CALL["arguments"]


def transcript(last, gap="\n\n"):
    return gap.join(["", "Human: Hi.", "Assistant: Hello.\nHuman: hm", "Human: Tide?", f"Assistant: {last}"])


def announced(record, template=QWEN):
    events = []
    shard_chats(record if isinstance(record, Path) else [record], template, progress=events.append)
    return [event.text.partition(": ")[2] for event in events if event.text.startswith("Conversations: ")]


@pytest.mark.parametrize(
    ("record", "messages", "told"),
    [
        ({"question": "Tide?", "answer": "Three."}, PLAIN, "in 'question' and 'answer'"),
        ({"Question": "Tide?", "ANSWER ": 3}, [PLAIN[0], assistant("3")], "in 'question' and 'answer'"),
        ({"instruction": "Tide?", "context": "It is 3m.", "response": "Three."}, WITH_CONTEXT, "'response'"),
        ({"instruction": "Tide?", "context": ["It is 3m."], "output": "Three."}, WITH_CONTEXT, "Alpaca"),
        ({"instruction": "Tide?", "context": "", "response": "Three."}, PLAIN, "'instruction'"),
        (
            {"system_prompt": "Be brief.", "question": "Tide?", "response": "Three."},
            [SYSTEM, *PLAIN],
            "'question'",
        ),
        (
            {"query": "Tide?", "response": "Three.", "history": [["Hi.", "Hello.\nHuman: hm"]]},
            TWO_TURNS,
            "'query'",
        ),
        ({"input": PLAIN[:1], "output": "Three.", "system_prompt": "Be brief."}, [SYSTEM, *PLAIN], "'input'"),
        ({"prompt": json.dumps(PLAIN[:1]), "completion": "Three."}, PLAIN, "prompt and completion"),
        (
            {"prompt": "Tide?", "completion": json.dumps(PLAIN)},
            [PLAIN[0], assistant(json.dumps(PLAIN))],
            "prompt",
        ),
        ({"messages": PLAIN[:1], "response": "Three."}, PLAIN, "in 'messages' and 'response'"),
        ({"messages": PLAIN, "system": '[{"text": "Be brief."}]'}, [SYSTEM, *PLAIN], "messages"),
        (
            {"text": "Human: Tide?\n\nAssistant: Three.\nHuman: Tide?\n\nAssistant: Three."},
            PLAIN * 2,
            "transcripts",
        ),
        ({"conversation": PLAIN}, PLAIN, "'conversation'"),
        (
            {"messages": [m | {"content": [{"type": "text", "value": m["content"]}]} for m in PLAIN]},
            PLAIN,
            "messages",
        ),
        ({"conversations": [{"from": "human", "value": "Tide?"}, PLAIN[1]], "tools": " "}, PLAIN, "ShareGPT"),
        ({"text": transcript("Three.")}, TWO_TURNS, "transcripts"),
        ({"text": transcript("Three.", "\r\n\r\n")}, TWO_TURNS, "transcripts"),
        ({"text": "Human: Tide?\nAssistant: Three."}, PLAIN, "transcripts"),
        ({"text": "### Human: Tide?### Assistant: Three."}, PLAIN, "transcripts"),
    ],
)
def test_questions_and_answers(record, messages, told):
    (layout,) = announced(record)
    assert told in layout
    assert stored() == [expected(QWEN, messages)]


def test_a_table_with_its_own_letter_case():
    assert announced(write("qa.csv", "Question;Context;Answer\nTide?;It is 3m.;Three.\n"))
    assert stored() == [expected(QWEN, WITH_CONTEXT)]


def test_a_second_layout_is_announced_too():
    file = write("two.jsonl", json.dumps({"messages": PLAIN}) + '\n{"query": "a", "response": "b"}\n' * 2)
    assert announced(file) == ["messages", "also a question and its answer, in 'query' and 'response'"]


WITH_TOOLS = {
    "older functions": {
        "functions": [TOOL],
        "messages": [
            *ROUND[:2],
            assistant(None, function_call=CALL | {"arguments": json.dumps(PORT)}),
            {"role": "function", "name": "tide", "content": "3m"},
            PLAIN[1],
        ],
    },
    "ShareGPT": {
        "system": "Be brief.",
        "tools": json.dumps([TOOL]),
        "conversations": [
            {"from": "human", "value": "Tide?"},
            {"from": "function_call", "value": json.dumps(CALL)},
            {"from": "observation", "value": "3m"},
            {"from": "gpt", "value": "Three."},
        ],
    },
    "Anthropic": {
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "tools": [ABOUT | {"input_schema": SCHEMA}],
        "messages": [
            PLAIN[0],
            assistant([{"type": "tool_use", "id": "t", "name": "tide", "input": PORT}]),
            user([{"type": "tool_result", "tool_use_id": "t", "content": [{"type": "text", "text": "3m"}]}]),
            PLAIN[1],
        ],
    },
    "Bedrock": {
        "schemaVersion": "bedrock-conversation-2024",
        "system": [{"text": "Be brief."}],
        "toolConfig": {"tools": [{"toolSpec": ABOUT | {"inputSchema": {"json": SCHEMA}}}]},
        "messages": [
            user([{"text": "Tide?"}]),
            assistant([{"toolUse": {"toolUseId": "t", "name": "tide", "input": PORT}}]),
            user([{"toolResult": {"toolUseId": "t", "content": [{"text": "3m"}]}}]),
            assistant([{"text": "Three."}]),
        ],
    },
    "Gemini": {
        "systemInstruction": {"role": "system", "parts": [{"text": "Be brief."}]},
        "tools": [{"functionDeclarations": [TOOL]}],
        "contents": [
            {"role": "user", "parts": [{"text": "Tide?"}]},
            {"role": "model", "parts": [{"functionCall": {"name": "tide", "args": PORT}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "tide", "response": "3m"}}]},
            {"role": "model", "parts": [{"text": "Three."}]},
        ],
    },
}


@pytest.mark.parametrize("name", WITH_TOOLS)
def test_tools_calls_and_results(name):
    (layout,) = announced(WITH_TOOLS[name])
    assert name in layout
    assert stored() == [expected(QWEN, ROUND, tools=[{"type": "function", "function": TOOL}])]
    assert "unread" not in shard_chats([WITH_TOOLS[name]], QWEN).account


def test_xlam_and_a_call_after_reasoning():
    tools, thought = [{"type": "function", "function": TOOL}], "<think>\nIs [a] > {b}?\n</think>\n\n"
    assert (
        "xLAM" in announced({"query": "Tide?", "answers": json.dumps([CALL]), "tools": json.dumps([TOOL])})[0]
    )
    assert stored() == [expected(QWEN, [PLAIN[0], CALLS], tools=tools)]
    calls = [json.dumps(CALL), json.dumps([CALL]), f"<tool_call>\n{json.dumps(CALL)}\n</tool_call>"]
    shard_chats([[PLAIN[0], {"from": "function_call", "value": thought + call}] for call in calls], QWEN)
    assert stored() == [expected(QWEN, [PLAIN[0], CALLS | {"content": thought}])] * 3


@pytest.mark.parametrize(
    "thinking",
    [
        {"type": "thinking", "thinking": "why", "signature": "x"},
        {"reasoningContent": {"reasoningText": {"text": "why"}}},
        {"text": "why", "thought": True},
    ],
)
def test_each_providers_reasoning(thinking):
    template = QWEN.replace("set thought = '' ", "set thought = m.reasoning_content | default('') ")
    shard_chats([[PLAIN[0], assistant([thinking, {"text": "Three."}])]], template)
    assert stored() == [expected(template, [PLAIN[0], PLAIN[1] | {"reasoning_content": "why"}])]


@pytest.mark.parametrize(
    ("record", "prompt", "told"),
    [
        (
            {
                "input": {"messages": PLAIN[:1]},
                "preferred_output": [assistant("Three.")],
                "non_preferred_output": [assistant("No.")],
            },
            PLAIN[:1],
            "OpenAI",
        ),
        (
            {"system": "Be brief.", "input": "Tide?", "chosen": "Three.", "rejected": "No."},
            ROUND[:2],
            "chosen",
        ),
        ({"chosen": transcript("Three."), "rejected": transcript("No.")}, TWO_TURNS[:3], "transcripts"),
        ({"prompt": transcript("").rstrip(), "chosen": "Three.", "rejected": "No."}, TWO_TURNS[:3], "chosen"),
    ],
)
def test_pairs(record, prompt, told):
    assert told in announced(record)[0]
    for field, answer in (("chosen", "Three."), ("rejected", "No.")):
        assert stored(field=field) == [expected(QWEN, [*prompt, assistant(answer)], answers=[-1])]


@pytest.mark.parametrize(
    ("record", "error"),
    [
        ({"prompt": {"text": "a", "role": "prompter", "replies": []}}, "a tree of replies"),
        ({"message_id": "a", "message_tree_id": "a", "text": "b", "role": "prompter"}, "a tree of replies"),
        ({"problem": "a", "solution": "b", "answer": "c"}, r"answer could be any of .*\n.*compose"),
        ({"question": "a", "choices": ["b", "c"], "answer": 1}, r"has 'choices'.*\n.*compose"),
        ({"question": "a", "A": "b", "B": "c", "answer": "B"}, r"may be choices.*\n.*compose.*{a}\\n{b}"),
        ({"question": "a", "answer": False}, r"neither text nor messages\n.*compose"),
        ({"question": "a", "answer": ["b", "c"]}, r"neither text nor messages\n.*compose.*answer\.0"),
        ({"question": "a", "answers": {"text": ["b"]}}, r"no conversations that tok knows.*\n.*compose"),
    ],
)
def test_what_is_unclear_is_refused_with_the_cause(record, error):
    with pytest.raises(tok.TokError, match=error):
        shard_chats([record])


def test_a_prompt_that_the_answer_repeats_is_written_once():
    shard_chats([{"prompt": [SYSTEM, PLAIN[0]], "completion": PLAIN}], QWEN)
    assert stored() == [expected(QWEN, [SYSTEM, *PLAIN])]
    pair = {"prompt": [SYSTEM, PLAIN[0]], "chosen": PLAIN, "rejected": [PLAIN[0], assistant("No.")]}
    shard_chats([pair], QWEN)
    assert stored(field="chosen") == [expected(QWEN, [SYSTEM, *PLAIN])]


def test_one_side_of_a_pair_gets_its_prompt():
    done = shard_chats([{"prompt": "Tide?", "chosen": "Three.", "rejected": "No."}], QWEN, field="chosen")
    assert (stored(), done.account["unread"]) == ([expected(QWEN, PLAIN)], ["rejected"])


def test_a_pair_is_trained_from_the_answer_in_which_its_sides_differ():
    sides = {side: [assistant(side), ROUND[3], PLAIN[1]] for side in ("chosen", "rejected")}
    shard_chats([{"prompt": TWO_TURNS[:3], **sides}], QWEN)
    for field, messages in sides.items():
        assert stored(field=field) == [expected(QWEN, TWO_TURNS[:3] + messages, answers=[1, 2])]


def test_composed_fields_win_over_messages():
    record = {"problem": "Tide?", "solution": "Three.", "messages": [user("a"), assistant("b")]}
    done = shard_chats([record], QWEN, compose={"prompt": "{problem}", "completion": "{solution}"})
    assert (stored(), done.account["unread"]) == ([expected(QWEN, PLAIN)], ["messages"])


def test_xlams_parameters_become_a_schema():
    flat = {"port": {"type": "str"}, "days": {"type": "List[int], optional"}}
    shard_chats([{"query": "Tide?", "answers": [CALL], "tools": [ABOUT | {"parameters": flat}]}], QWEN)
    schema = SCHEMA | {
        "properties": {**SCHEMA["properties"], "days": {"type": "array"}},
        "required": ["port"],
    }
    tools = [{"type": "function", "function": ABOUT | {"parameters": schema}}]
    assert stored() == [expected(QWEN, [PLAIN[0], CALLS], tools=tools)]
