"""Every layout and format gives the conversation that its plain `messages` would."""

import csv
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tok
from helpers.conversations import CHATML, QWEN, assistant, expected, shard_chats, stored, trained_texts, user
from helpers.support import write

SYSTEM = {"role": "system", "content": "Be brief."}
PLAIN = [user("Add\n\n1 2"), assistant("3")]


def call(name, arguments):
    return {"type": "function", "function": {"name": name, "arguments": arguments}}


@pytest.mark.parametrize(
    ("record", "messages", "told"),
    [
        ({"messages": PLAIN, "id": 7, "tools": None}, PLAIN, "messages"),
        ({"messages": json.dumps(PLAIN)}, PLAIN, "messages"),
        ({"messages": [PLAIN[0] | {"role": "USER"}, PLAIN[1] | {"role": " Assistant"}]}, PLAIN, "messages"),
        (
            {
                "messages": [
                    user(
                        [{"type": "text", "text": "Add\n"}, {"type": "text", "text": "\n1 2", "image": None}]
                    ),
                    assistant("3", tool_calls=None),
                ]
            },
            PLAIN,
            "messages",
        ),
        (
            {
                "system": "Be brief.",
                "conversations": [
                    {"from": "human", "value": "Add\n\n1 2"},
                    {"from": "GPT", "value": "3", "weight": None},
                ],
            },
            [SYSTEM, *PLAIN],
            "ShareGPT",
        ),
        ({"prompt": "Add\n\n1 2", "completion": "3"}, PLAIN, "prompt and completion"),
        ({"prompt": [SYSTEM, PLAIN[0]], "completion": PLAIN[1:]}, [SYSTEM, *PLAIN], "prompt and completion"),
        ({"instruction": "Add", "input": "1 2", "output": "3", "text": "x"}, PLAIN, "Alpaca"),
        (
            {"instruction": "Add\n\n1 2", "input": "", "output": "3", "history": [["a", "b"]]},
            [user("a"), assistant("b"), *PLAIN],
            "Alpaca",
        ),
    ],
)
def test_layouts(record, messages, told):
    events = []
    shard_chats([record], progress=events.append)
    assert stored() == [expected(CHATML, messages)]
    assert any(event.text.startswith(f"Conversations: {told}") for event in events)


def test_the_answers_in_a_prompt_are_not_trained_on():
    shard_chats([{"prompt": [user("a"), assistant("b"), user("c")], "completion": "d"}])
    assert trained_texts() == [["d<|im_end|>"]]


def test_field_names_the_column():
    record = {"data": {"dialogue": PLAIN}, "other": 1}
    with pytest.raises(tok.TokError, match=r"its fields are 'data', 'other'\n.*`field`"):
        shard_chats([record])
    shard_chats([record], field="data.dialogue")
    assert stored() == [expected(CHATML, PLAIN)]


def test_every_format_gives_the_same_and_parquets_nulls_are_absent():
    records = [
        {
            "messages": [user("a"), {"role": "assistant", "tool_calls": [call("f", {"x": 1})]}],
            "tools": [{"name": "f", "properties": {"x": "int"}}],
        },
        {
            "messages": [
                user("b"),
                assistant("c", tool_calls=[call("g", {"y": "z"})]),
                user("d"),
                assistant("e", weight=0),
            ],
            "tools": [{"name": "g", "properties": {"y": "str"}}],
        },
        {"messages": PLAIN},
    ]
    wanted = [expected(QWEN, r["messages"], answers=[0], tools=r.get("tools")) for r in records]
    pq.write_table(pa.Table.from_pylist(records), "chats.parquet")
    write("chats.json", json.dumps(records, indent=1))
    with open("chats.csv", "w", newline="") as file:
        rows = [[json.dumps(r["messages"]), json.dumps(r["tools"]) if "tools" in r else ""] for r in records]
        csv.writer(file).writerows([["messages", "tools"], *rows])
    for source in (
        records,
        *map(Path, ["chats.parquet", "chats.json", "chats.csv"]),
        iter(records),
        tuple(records),
    ):
        shard_chats(source, QWEN)
        assert stored() == wanted, source


def test_arguments_may_be_json_text():
    answers = [
        assistant("", tool_calls=[call("f", {"x": None, "é": [1]})]),
        assistant("", tool_calls=[call("f", '{"x":null,"\\u00e9":[1]}')]),
        assistant("", tool_calls=[{"name": "f", "arguments": {"x": None, "é": [1]}}]),
        {"from": "function_call", "value": '{"name": "f", "arguments": {"x": null, "é": [1]}}'},
    ]
    shard_chats([[user("a"), answer] for answer in answers], QWEN)
    assert stored() == [expected(QWEN, [user("a"), answers[0]])] * 4
    wants_text = QWEN.replace("call.function | tojson", "call.function.name + call.function.arguments")
    shard_chats([[user("a"), answers[0]]], wants_text)
    assert trained_texts()[0][0].endswith('<tool_call>f{"x": null, "é": [1]}</tool_call><|im_end|>')


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ([{"role": "narrator", "content": "a"}], "message 1 has the unknown role 'narrator'"),
        ({"conversations": [{"from": "bing", "value": "a"}]}, "message 1 has the unknown role 'bing'"),
        ([{"role": ["user"], "content": "a"}], "unknown role"),
        (
            [user([{"type": "image_url", "image_url": {"url": "x"}}]), assistant("b")],
            "a part of type 'image_url'",
        ),
        ([user("a"), assistant(None)], "message 2 has no content"),
        ([user("a"), assistant(4)], "the content of message 2 is a number"),
        ([user("a"), assistant("b", weight=0.5)], "the weight 0.5"),
        ([user("a"), assistant("", tool_calls=[call("f", "{x")])], "not JSON"),
        ([user("a"), "b"], "message 2 is text"),
        ([], "no messages"),
        ({"text": "a"}, "holds no conversation"),
    ],
)
def test_a_bad_record_is_named_or_skipped(record, cause):
    with pytest.raises(tok.TokError, match=f"chats.jsonl:2: .*{cause}"):
        shard_chats([PLAIN, record, PLAIN])
    result = shard_chats([PLAIN, record, PLAIN], on_error="skip")
    assert (result.documents, result.skipped, tok.open("shards").locate(1)) == (2, 1, ("chats.jsonl", 3))


ASKED = [user("a"), assistant("b"), user("c")]


@pytest.mark.parametrize(
    ("record", "prompt"),
    [
        ({"prompt": "c", "chosen": "yes", "rejected": "no"}, ASKED[2:]),
        ({"prompt": ASKED, "chosen": [assistant("yes")], "rejected": [assistant("no")]}, ASKED),
        ({"chosen": [*ASKED, assistant("yes")], "rejected": [*ASKED, assistant("no")]}, ASKED),
        (
            {
                "prompt": "a",
                "messages": PLAIN,
                "chosen": [*ASKED, assistant("yes")],
                "rejected": [*ASKED, assistant("no")],
            },
            ASKED,
        ),
        (
            {"prompt": ASKED, "chosen": [*ASKED, assistant("yes")], "rejected": [*ASKED, assistant("no")]},
            ASKED,
        ),
    ],
)
def test_pairs_are_two_fields_with_the_loss_on_the_last_answer(record, prompt):
    assert shard_chats([record]).fields == ["chosen", "rejected"]
    for field, answer in (("chosen", "yes"), ("rejected", "no")):
        assert stored(field=field) == [expected(CHATML, [*prompt, assistant(answer)], answers=[-1])]


def test_a_pair_needs_a_prompt_and_two_answers():
    with pytest.raises(tok.TokError, match="has no 'prompt'"):
        shard_chats([{"chosen": "Human: a Assistant: b", "rejected": "Human: a Assistant: c"}])
    with pytest.raises(tok.TokError, match="'rejected' does not end with an answer"):
        shard_chats([{"chosen": PLAIN, "rejected": ASKED}])
