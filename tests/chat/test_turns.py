"""Where an answer starts and stops, and the form that a template gets, in the manners of some real templates."""

import json

import pytest

from helpers.conversations import (
    CHATML,
    QWEN,
    assistant,
    chat_vocab,
    marked,
    shard_chats,
    stored,
    trained_texts,
    user,
)

TOOL = {"name": "tide", "description": "The tide's height.", "parameters": {"port": "string"}}
TOOLS = [{"type": "function", "function": TOOL}]
CALL = {"type": "function", "function": {"name": "tide", "arguments": {"port": "Oban"}}}
CALLS = {"role": "assistant", "tool_calls": [CALL]}
RESULT = {"role": "tool", "content": "3m"}
ROUND = [user("a"), CALLS, RESULT, assistant("b")]
WRITE_CALLS = "{% for c in m.tool_calls %}{{ c.function.name }}({{ c.function.arguments.port }}){% endfor %}"


def texts():
    return [chat_vocab().decode(ids) for ids, _ in stored()]


def with_calls(code):
    """Return ChatML with that code for a message's calls."""
    return CHATML.replace(
        "«{{ m.content }}", f"«{{% if m.tool_calls %}}{code}{{% else %}}{{{{ m.content }}}}{{% endif %}}"
    )


# Like GLM's, it has no end token: the token that opens the next message stops a turn.
OPEN = """{% set opens = {'user': '<|im_start|>', 'assistant': '<s>', 'tool': '<|python_tag|>'} %}\
{% for m in messages %}{{ opens[m.role] }}{% if m.role == 'assistant' %}«{{ m.content }}CALLS»\
{% else %}{{ m.content }}{% endif %}{% endfor %}{% if add_generation_prompt %}<s>{% endif %}""".replace(
    "CALLS", WRITE_CALLS
)


@pytest.mark.parametrize("template", [OPEN, marked(OPEN)])
def test_a_turn_that_is_left_open_gets_the_token_that_would_come_next(template):
    plain = [user("a"), assistant("b")]
    shard_chats([plain, ROUND, ROUND[:2], [*plain, user("c"), assistant("d", weight=0)]], template)
    assert trained_texts() == [
        ["b<|im_start|>"],
        ["tide(Oban)<|python_tag|>", "b<|im_start|>"],
        ["tide(Oban)<|python_tag|>"],
        ["b<|im_start|>"],
    ]
    assert texts()[::3] == ["<|im_start|>a<s>b<|im_start|>", "<|im_start|>a<s>b<|im_start|>c<s>d"]
    shard_chats([plain], template, train_on="all")
    assert trained_texts() == [["<|im_start|>a<s>b<|im_start|>"]]


def test_marks_that_end_before_the_stop_token_are_drawn_out_to_it():
    template = marked(CHATML.replace("<|im_end|>»", "»<|im_end|>"))
    shard_chats([[user("a"), assistant("b"), user("c"), assistant("d")]], template)
    assert trained_texts() == [["b<|im_end|>", "d<|im_end|>"]]


def test_a_turn_with_two_closing_tokens_has_both():
    shard_chats([[user("a"), assistant("b")] * 2], CHATML.replace("<|im_end|>»", "<|im_end|><|eom_id|>"))
    assert trained_texts() == [["b<|im_end|><|eom_id|>"] * 2]


# Like Command A's. With tools, it always ends in a generation prompt, and leaves the model to choose between the
# token that opens a call and the one that opens an answer. Without tools, the prompt makes that choice.
CHOOSING = """{% if tools %}<|im_start|>{{ tools | tojson }}<|eot_id|>{% endif %}{% for m in messages %}<|im_start|>\
{% if m.role != 'assistant' %}<start_of_turn>{{ m.content }}{% elif m.tool_calls %}<s><|python_tag|>CALLS<|eom_id|>\
{% else %}<s><|start_header_id|>{{ m.content }}<|end_header_id|>{% endif %}<|eot_id|>{% endfor %}\
{% if tools %}<|im_start|><s>{% elif add_generation_prompt %}<|im_start|><s><|start_header_id|>{% endif %}""".replace(
    "CALLS", WRITE_CALLS
)


def test_the_choice_between_a_call_and_an_answer_is_trained_on():
    plain = [user("a"), assistant("b")]
    shard_chats([*({"messages": m, "tools": TOOLS} for m in (ROUND, ROUND[:2], plain)), plain], CHOOSING)
    call, answer = "<|python_tag|>tide(Oban)<|eom_id|><|eot_id|>", "b<|end_header_id|><|eot_id|>"
    chosen = "<|start_header_id|>" + answer
    assert trained_texts() == [[call, chosen], [call], [chosen], [answer]]


# Like Gemma 4's, it writes a message's calls, then their results, and only then its text.
INTERLEAVED = """{% for m in messages %}{% if m.role == 'user' %}<s>{{ m.content }}</s><|im_start|>\
{% elif m.role == 'assistant' %}CALLS{% if m.tool_calls %}<|python_tag|>{% endif %}\
{% for r in m.tool_responses %}{{ r.response }}<|eom_id|>{% endfor %}\
{% if not loop.last and loop.nextitem.role == 'tool' %}{{ loop.nextitem.content }}<|eom_id|>{% endif %}\
{% if m.content %}{{ m.content }}</s>{% endif %}{% endif %}{% endfor %}""".replace("CALLS", WRITE_CALLS)


def test_a_result_within_an_answer_is_not_trained_on():
    beside = CALLS | {"content": "see"}
    within = beside | {"tool_responses": [{"response": "3m"}]}
    shard_chats([[user("a"), beside, RESULT], [user("a"), within]], INTERLEAVED)
    assert trained_texts() == [["tide(Oban)<|python_tag|>", "see</s>"]] * 2


@pytest.mark.parametrize("content", [{}, {"content": None}, {"content": ""}])
@pytest.mark.parametrize(
    "code", ["{% if m.content is none %}CALLS{% endif %}", "{{ m.content + '' }}CALLS"], ids=["null", "blank"]
)
def test_no_content_is_given_as_the_template_wants_it(code, content):
    shard_chats([[user("a"), CALLS | content]], with_calls(code.replace("CALLS", WRITE_CALLS)))
    assert trained_texts() == [["tide(Oban)<|im_end|>"]]


@pytest.mark.parametrize(("given", "changed"), [("functions.tide:7", {}), ("call_x", {"call_ids": 1})])
def test_a_template_that_writes_ids_in_place_of_names_gets_the_names_in_them(given, changed):
    template = with_calls(
        "{% for c in m.tool_calls %}{{ c.id }} {{ c.function.arguments | tojson }}{% endfor %}"
    )
    template = template.replace(
        "{% else %}{{ m.content }}<|im_end|>", "{% else %}{{ m.tool_call_id }}{{ m.content }}<|im_end|>"
    )
    messages = [user("a"), CALLS | {"tool_calls": [CALL | {"id": given}]}, RESULT | {"tool_call_id": given}]
    result = shard_chats([messages], template)
    written = "functions.tide:0" if changed else given
    assert trained_texts() == [[f'{written} {{"port": "Oban"}}<|im_end|>']]
    assert f"tool\n{written}3m" in texts()[0] and result.account["changed"] == changed


def test_new_ids_keep_each_result_with_its_call():
    check = "{% if c.id | length != 9 %}{{ raise_exception('An id has 9 characters') }}{% endif %}{{ c.id }}="
    template = with_calls(WRITE_CALLS.replace("{{ c.function.name }}", check + "{{ c.function.name }}"))
    template = template.replace(
        "{% else %}{{ m.content }}<|im_end|>", "{% else %}{{ m.tool_call_id }}{{ m.content }}<|im_end|>"
    )
    calls = CALLS | {"tool_calls": [CALL | {"id": "x"}, CALL | {"id": "y"}]}
    results = [{"role": "tool", "content": f" of {name}", "tool_call_id": name} for name in "yx"]
    shard_chats([[user("a"), calls, *results]], template)
    assert trained_texts() == [["call00000=tide(Oban)call00001=tide(Oban)<|im_end|>"]]
    assert "call00001 of y" in texts()[0] and "call00000 of x" in texts()[0]


@pytest.mark.parametrize("result", [{"metres": 3}, [{"type": "tide", "text": "high"}], {"low": False}, 3])
def test_a_result_that_is_an_object_is_given_as_one_or_else_as_json(result):
    messages = [user("a"), CALLS, RESULT | {"content": result}]
    for code in ("text | tojson", "text if text is string"):
        shard_chats(
            [messages],
            QWEN.replace("<tool_response>{{ text }}", f"<tool_response>{{{{ {code} }}}}").replace(
                "'</think>' in text", "false"
            ),
        )
        assert f"<tool_response>{json.dumps(result)}</tool_response>" in texts()[0]


def test_reasoning_is_given_as_a_part_to_a_template_that_wants_that():
    code = """«{% if m.content is string %}{{ m.content }}{% else %}{% for part in m.content %}\
{{ '[' ~ part.thinking ~ ']' if part.type == 'thinking' else part.text }}{% endfor %}{% endif %}"""
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "why"}]},
        {"type": "text", "text": "b"},
    ]
    answers = [assistant(parts), assistant("b", reasoning_content="why"), assistant("b", thought="why")]
    shard_chats([[user("a"), answer] for answer in answers], CHATML.replace("«{{ m.content }}", code))
    assert trained_texts() == [["[why]b<|im_end|>"]] * 3


def test_tools_and_tags_that_a_record_has_written_out_appear_once():
    system = {"from": "system", "value": f"You call functions. <tools>{TOOLS}</tools>"}
    result = {"from": "tool", "value": "<tool_response>\n3m\n</tool_response>"}
    turns = [system, {"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}, result]
    other = [TOOL | {"description": "Another."}]
    done = shard_chats(
        [{"conversations": turns, "tools": json.dumps(tools)} for tools in (TOOLS, other)], QWEN
    )
    assert [text.count("tide") - text.count("tide's") for text in texts()] == [1, 2]
    assert all(text.count("<tool_response>") == text.count("<tool_response>3m") == 1 for text in texts())
    assert done.account["changed"] == {"undoubled": 2}
    assert shard_chats([{"conversations": turns}]).account["changed"] == {}
    assert result["value"] in texts()[0]


def test_a_blank_result_is_not_taken_into_the_call_before_it():
    two = CALLS | {"tool_calls": [CALL, CALL]}
    shard_chats([[user("a"), CALLS, RESULT, two, RESULT | {"content": ""}, RESULT]], with_calls(WRITE_CALLS))
    assert trained_texts() == [["tide(Oban)<|im_end|>", "tide(Oban)tide(Oban)<|im_end|>"]]


def test_results_follow_the_order_of_their_calls_unless_the_text_has_their_ids():
    calls = CALLS | {"tool_calls": [CALL | {"id": "first"}, CALL | {"id": "other"}]}
    results = [{"role": "tool", "content": f"of {id[0]}", "tool_call_id": id} for id in ("other", "first")]
    done = shard_chats([[user("a"), calls, *results]], QWEN)
    assert texts()[0].index("of f") < texts()[0].index("of o") and done.account["changed"] == {"reordered": 1}
    with_ids = QWEN.replace("<tool_call>", "<tool_call>{{ call.id }}").replace(
        "<tool_response>", "<tool_response>{{ m.tool_call_id }}"
    )
    done = shard_chats([[user("a"), calls, *results]], with_ids)
    assert texts()[0].index("of f") > texts()[0].index("of o") and done.account["changed"] == {}
