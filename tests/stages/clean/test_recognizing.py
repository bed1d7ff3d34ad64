"""Whether `tok clean` takes a corpus for conversations or for plain text."""

import json
from pathlib import Path

import pytest

import tok
from helpers.conversations import assistant, user
from helpers.support import jsonl, stories, write

TRANSCRIPT = "Human: Which way does the ferry go?\n\nAssistant: To the island, and back."
MESSAGES = [user("Hi"), assistant("Hello")]


def cleaned(records, **options):
    return tok.clean(write("a.jsonl", jsonl(records)), out="clean", force=True, **options)


@pytest.mark.parametrize(
    ("field", "others", "options"),
    [
        ("text", {}, {}),
        ("text", {}, {"field": "text"}),
        ("text", {"messages": MESSAGES}, {}),
        ("text", {"instruction": "Say it.", "output": "No."}, {}),
        ("text", {"message_tree_id": "t", "message_id": "m"}, {}),
        ("transcript", {"id": 1}, {}),
        ("chosen", {"rejected": TRANSCRIPT}, {"field": "chosen"}),
        ("question", {"answer": 42}, {}),
        ("question", {"answer": "Yes."}, {"field": "question"}),
        ("question", {"answer": 1, "choices": [3, 4]}, {}),
        ("input", {"output": 0.5}, {}),
        ("problem", {"answer": 1, "solution": 2}, {}),
        ("conversation", {}, {}),
        ("body", {"message_tree_id": 1, "message_id": 2}, {}),
    ],
)
def test_a_corpus_with_one_text_is_cleaned_by_that_text(field, others, options):
    texts = [TRANSCRIPT, *stories(3)]
    records = [{field: text, **others} for text in texts] + [{field: texts[1]}]
    result = cleaned(records, **options)
    assert (result.kept, result.removed["exact"]) == (4, 1)
    assert result.kept_bytes == len("".join(texts).encode())
    assert "unread" not in result.account


def test_a_text_that_begins_like_a_list_is_no_conversation():
    assert cleaned([{"contents": f"[1] {text}"} for text in stories(3)]).kept == 3


@pytest.mark.parametrize(
    "record",
    [
        {"question": "Hi", "answer": "Hello"},
        {"input": [user("Hi")], "output": "Hello"},
        {"conversation": MESSAGES},
        {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}, {"role": "model", "parts": ["Hello"]}]},
        {"transcript": "Human: Hi\n\nAssistant: Hello", "task": "Greet the assistant."},
    ],
)
def test_a_layout_is_read_as_a_conversation(record):
    result = cleaned([record, {"messages": MESSAGES}])
    assert (result.kept, result.kept_bytes) == (1, len("HiHello"))


@pytest.mark.parametrize(
    "field",
    [
        {"context": {"page": 1}},
        {"history": "none"},
        {"documents": 3},
        {"functions": "several"},
        {"conversation": "c-17"},
        {"context": 1, "documents": 2},
    ],
)
def test_a_field_that_only_has_a_layouts_name_is_compared_as_it_is(field):
    plain = {"prompt": "Hi", "completion": "Hello"}
    result = cleaned([plain | field, plain, plain | field])
    assert (result.kept, result.kept_bytes) == (2, 2 * len("HiHello"))


@pytest.mark.parametrize(
    "record",
    [
        {"problem": "What is six times seven?", "solution": "Six sevens make 42.", "answer": "42"},
        {"question": "Which is a boat?", "choices": ["ferry", "tram"], "answer": "ferry"},
        {"prompt": {"text": "Hi", "role": "prompter", "replies": []}},
    ],
)
def test_records_that_may_be_read_in_several_ways_need_a_flag(record):
    with pytest.raises(tok.TokError, match=r"has no field named 'text'.*its fields are"):
        cleaned([record], on_error="skip")


def test_composed_fields_decide():
    records = [
        {"text": "Same.", "q": "Hi", "a": answer, "messages": None} for answer in ("Hello", "Go", "Go")
    ]
    assert cleaned(records, compose={"prompt": "{q}", "completion": "{a}"}).kept == 2
    records = [{"messages": MESSAGES, "title": title} for title in "abb"]
    assert cleaned(records, compose={"body": "{title}"}).kept_bytes == 2
    assert cleaned(records, compose={"system": "{title}"}).kept_bytes == 2 * len("aHiHello")
    assert cleaned(records, compose={"kind": "{title}"}, where="kind != c").kept == 1


def test_a_bad_conversation_is_named_or_skipped():
    records = [
        {"messages": [{"content": "Hi"}]},
        {"messages": MESSAGES},
        {"messages": MESSAGES, "tools": "["},
    ]
    with pytest.raises(tok.TokError, match=r"a\.jsonl:1: message 1 has no role"):
        cleaned(records)
    with pytest.warns(UserWarning):
        assert cleaned(records, on_error="skip").skipped == 2
    (file,) = Path("clean").glob("*.jsonl")
    assert json.loads(file.read_text()) == records[1]
