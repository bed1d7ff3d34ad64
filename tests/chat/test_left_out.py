"""Every part of a record reaches the text, or tok says that it did not."""

import pytest

import tok
from helpers.conversations import (
    CHATML,
    GEMMA,
    MISTRAL,
    QWEN,
    assistant,
    chat_vocab,
    expected,
    marked,
    shard_chats,
    stored,
    trained_texts,
    user,
)

PLAIN = [user("a"), assistant("b")]
SYSTEM = {"role": "system", "content": "Be brief."}
TOOL = {"type": "function", "function": {"name": "tide", "description": "The tide's height."}}
CALL = {"type": "function", "function": {"name": "tide", "arguments": {"port": "Oban"}}}
CALLING = [user("a"), assistant("", tool_calls=[CALL]), {"role": "tool", "content": "3m"}, assistant("b")]
TWO_ROLES = CHATML.replace("in messages %}", "in messages if m.role in ('user', 'assistant') %}")
# Like Mistral Nemo's, it puts the system prompt in the last message only if that is the user's.
SYSTEM_LAST = MISTRAL.replace("loop.revindex <= 2", "loop.last")
NO_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}" + CHATML
NO_TOOLS = QWEN.replace("{% if tools %}", "{% if false %}")


def cutting(end_tag):
    return CHATML.replace("«{{ m.content }}", f"«{{{{ m.content.split('{end_tag}')[-1] }}}}")


def corrected(**flags):
    return [user("a"), assistant("wrong", **flags), user("again"), assistant("right")]


@pytest.mark.parametrize("marks", [False, True])
def test_each_flag_takes_its_message_out_of_the_loss(marks):
    out = [{"weight": 0}, {"loss": False}, {"train": "false"}, {"training": False}, {"step_loss_mask": 0}]
    out += [{"loss_weight": 0.0}, {"masked": True}, {"weight": 1, "masked": 1}]
    left_in = [{"weight": 1.0}, {"loss": True}, {"masked": False}, {"train": None}, {"constraints": "none"}]
    shard_chats([corrected(**flags) for flags in out + left_in], marked(CHATML) if marks else CHATML)
    right, both = ["right<|im_end|>"], ["wrong<|im_end|>", "right<|im_end|>"]
    assert trained_texts() == [right] * len(out) + [both] * len(left_in)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("loss_scale", 2),
        ("loss_mask", [0, 1]),
        ("isTrainable", False),
        ("train_on", False),
        ("Weight", 0),
        ("mask", 1),
        ("loss_weight", 0.5),
        ("train", "sometimes"),
        ("label", False),
    ],
)
def test_a_flag_that_tok_cannot_honour_stops_the_run(key, value):
    with pytest.raises(tok.TokError, match=f"chats.jsonl:2: message 2 has .*{key}.*\n.*ignore="):
        shard_chats([PLAIN, corrected(**{key: value})])
    assert shard_chats([PLAIN, corrected(**{key: value})], ignore=key).account["changed"] == {"ignored": 1}


def test_a_flag_on_a_part_stops_the_run():
    parts = [{"type": "text", "text": "wrong", "train": False}, {"type": "text", "text": "right"}]
    with pytest.raises(tok.TokError, match="a part of message 2 has the key 'train'"):
        shard_chats([[user("a"), assistant(parts)]])


def test_a_key_that_the_template_reads_is_its_own_affair():
    template = """{% for m in messages %}{% if m.get('train_me') %}«{{ m.content }}</s>»\
{% else %}{{ m.content }}</s>{% endif %}{% endfor %}"""
    messages = [
        user("a", name="Ann"),
        assistant("b", train_me=False),
        user("c"),
        assistant("d", train_me=True),
    ]
    record = {"messages": messages, "chat_template_kwargs": {"enable_thinkng": False}}
    result = shard_chats([record], marked(template))
    assert trained_texts() == [["d</s>"]]
    assert result.account["unread"] == ["chat_template_kwargs.enable_thinkng", "messages.name"]


@pytest.mark.parametrize(("good", "bad"), [(True, False), (1, 0), ("yes", "no"), ("TRUE", "FALSE")])
def test_an_answer_that_is_labelled_bad_stops_the_run(good, bad):
    records = [
        {"prompt": "a", "completion": text, "label": label} for text, label in (("b", good), ("c", bad))
    ]
    with pytest.raises(tok.TokError, match=r"chats.jsonl:2: .*\n.*keep=") as error:
        shard_chats(records)
    condition = f"label == {'true' if good is True else good}"
    assert condition in str(error.value)
    shard_chats(records, where=condition)
    assert trained_texts() == [["b<|im_end|>"]]
    shard_chats(records, keep="label")
    assert [row["label"] for row in tok.Dataset("shards", tok.Documents(64))] == [1, 0]


@pytest.mark.parametrize(
    ("template", "record", "cause", "name"),
    [
        (TWO_ROLES, [SYSTEM | {"role": "developer"}, *PLAIN], "role is 'developer'", "developer"),
        (SYSTEM_LAST, {"system": "Be brief.", "messages": PLAIN}, "role is 'system'", "system"),
        (NO_SYSTEM, [SYSTEM, *PLAIN], "No system role", "system"),
        (CHATML, {"messages": PLAIN, "tools": [TOOL]}, "the record's tools", "tools"),
        (
            CHATML,
            {"messages": PLAIN, "chat_template_kwargs": {"tools": [TOOL]}},
            "the record's tools",
            "tools",
        ),
        (CHATML, {"messages": PLAIN, "documents": [{"text": "c"}]}, "the record's documents", "documents"),
        *(
            (CHATML, [user("a"), assistant("b", **{key: "c"})], f"reasoning of message 2, .*'{key}'", key)
            for key in ("reasoning_content", "thinking", "reasoning", "tool_plan")
        ),
        (cutting("</think>"), [user("a"), assistant("<think>c</think>b")], "the reasoning", "reasoning"),
        (cutting("[/THINK]"), [user("a"), assistant("[THINK]c[/THINK]b")], "the reasoning", "reasoning"),
        (CHATML, [user("a"), assistant("b", function_calls="f()")], "'function_calls'", "function_calls"),
        (CHATML, {"messages": PLAIN, "images": ["a.jpg"]}, "media under 'images'", "images"),
        (CHATML, {"messages": PLAIN, "image_url": "a.jpg"}, "media under 'image_url'", "image_url"),
        (CHATML, [user("a", images=["a.jpg"]), assistant("b")], "media under 'images'", "images"),
        (CHATML, [user(["a", {"inlineData": {"data": "x"}}]), assistant("b")], "'inlineData'", "inlineData"),
        (CHATML, [{"role": "narrator", "content": "c"}, *PLAIN], "unknown role", "narrator"),
    ],
)
def test_what_does_not_reach_the_text_is_bad_unless_it_is_ignored(template, record, cause, name):
    with pytest.raises(tok.TokError, match=f"chats.jsonl:2: .*{cause}.*\n.*ignore='{name}'"):
        shard_chats([PLAIN, record], template)
    result = shard_chats([PLAIN, record], template, ignore=["other", name.upper()])
    assert stored() == [expected(template, PLAIN)] * 2
    assert result.account["changed"] == {"ignored": 1}


def test_what_is_ignored_is_still_written_where_it_can_be():
    result = shard_chats([[SYSTEM, *PLAIN]], GEMMA, ignore="system")
    assert (stored(), result.account["changed"]) == ([expected(GEMMA, [SYSTEM, *PLAIN])], {})
    with pytest.raises(tok.TokError, match="made with `ignore='system'`"):
        shard_chats([[SYSTEM, *PLAIN]], GEMMA, ignore="tools", force=False)


@pytest.mark.parametrize("marks", [False, True])
def test_an_answer_of_which_nothing_is_left_is_not_taught_as_an_empty_one(marks):
    shard_chats([CALLING], marked(CHATML) if marks else CHATML, ignore="tool_calls")
    assert trained_texts() == [["b<|im_end|>"]]


def test_a_second_system_prompt_is_not_lost():
    with pytest.raises(tok.TokError, match="a system message, and another in the field 'system_prompt'"):
        shard_chats([{"system_prompt": "In French.", "messages": [SYSTEM, *PLAIN]}])
    assert shard_chats([{"system": "Be brief.", "messages": [SYSTEM, *PLAIN]}]).account["changed"] == {}


def test_documents_reach_a_template_that_reads_them_and_are_not_trained_on():
    template = "{% for one in documents %}{{ one.text }}{% endfor %}" + CHATML
    shard_chats(
        [{"messages": PLAIN, "documents": given} for given in (["c"], [{"text": "c"}], "c")], template
    )
    assert stored() == [expected(template, PLAIN, documents=[{"text": "c"}])] * 3
    with pytest.raises(tok.TokError, match="leaves out the record's documents"):
        shard_chats([{"messages": PLAIN, "documents": [{"title": "T", "body": "the text"}]}], template)


@pytest.mark.parametrize("template", [CHATML, GEMMA, CHATML.replace("m.content }}", "m.content + '' }}")])
def test_the_advice_for_a_template_without_calls_is_another_template(template):
    calling = [user("a"), {"role": "assistant", "tool_calls": [CALL], "weight": 0}, *CALLING[2:]]
    with pytest.raises(tok.TokError, match=r"\n.*chat_template.*") as error:
        shard_chats([calling], template)
    assert "calls" in error.value.advice and "Mend" not in error.value.advice


def test_a_template_that_writes_only_the_calls_is_warned_of():
    with pytest.warns(tok.TokWarning, match="not the definitions of their tools"):
        result = shard_chats([{"messages": CALLING, "tools": [TOOL]}], NO_TOOLS)
    assert result.account["changed"] == {"undefined_tools": 1}
    with pytest.raises(tok.TokError, match="leaves out the record's tools"):
        shard_chats([{"messages": CALLING, "tools": [TOOL, {"name": "wind"}]}], NO_TOOLS)


# It keeps what stands before the opening tag, as Gemma 4's does, so the reasoning goes from the middle.
FROM_MIDDLE = CHATML.replace(
    "«{{ m.content }}",
    "«{% for piece in m.content.split('<eom_id>') %}{{ piece.split('<bom_id>')[0] | trim }}{% endfor %}",
)


@pytest.mark.parametrize(
    ("template", "first"),
    [
        (QWEN, assistant("<think>\nwhy\n</think>\n\nb")),
        (CHATML, assistant("b", reasoning_content="why")),
        (cutting("</seed:think>"), assistant("<seed:think>why</seed:think>b")),
        (cutting("◁/think▷"), assistant("◁think▷why◁/think▷b")),
        (cutting("Final answer:"), assistant("why\nFinal answer:b")),
        (cutting("<|eom_id|>"), assistant("<|python_tag|>why<|eom_id|>b")),
        (FROM_MIDDLE, assistant("<bom_id>thought\nwhy\n<eom_id>\nb")),
    ],
)
def test_reasoning_that_is_trimmed_from_earlier_turns_is_counted(template, first):
    records, events = [[user("a"), first, user("c"), assistant("d")], PLAIN], []
    result = shard_chats(records, template, progress=events.append)
    assert trained_texts()[0][0] == "b<|im_end|>"
    assert result.account["changed"] == {"reasoning_trimmed": 1}
    assert sum("train-on last" in event.text or "train_on='last'" in event.text for event in events) == 1


def test_each_folder_counts_its_own_changes():
    records = [[user(f"why {n}"), assistant("b", thinking="c"), *PLAIN] for n in range(40)]
    result = shard_chats(records, holdout=0.5, shard_size="1kB")
    for part in (result, result.splits["validation"]):
        assert part.account["changed"] == {"reasoning_trimmed": part.documents}


def test_a_field_of_prose_that_is_not_read_is_warned_of():
    record = {"question": "Does the ferry run today?", "answer": "Yes.", "id": "a b", "topic": "boats"}
    record["text"] = "### Question: Does the ferry run today? ### Answer: Yes."
    vocab = chat_vocab(eos="<|im_end|>")
    assert shard_chats([record], vocab=vocab).warnings == []
    for passage in ("The ferry runs on every day but Sunday.", ["渡轮每天运行，周日除外。"]):
        with pytest.warns(tok.TokWarning, match="the field 'passage' holds as much prose as the prompt"):
            result = shard_chats([record | {"passage": passage}], vocab=vocab)
    assert result.account["unread"] == ["id", "passage", "text", "topic"]
    assert shard_chats([record | {"passage": passage}], vocab=vocab, ignore="passage").warnings == []


def test_a_spelled_special_token_is_warned_of():
    with pytest.warns(tok.TokWarning, match="^2 documents spelled a special token"):
        shard_chats([[user("<s>"), assistant("</s>")], PLAIN, [user("a"), assistant("<unk>")]])


@pytest.mark.parametrize("mark", [{"kto_tag": False}, {"weight": 0}, {"masked": True}, {"train": "no"}])
def test_other_marks_on_a_record_stop_the_run_with_advice_that_works(mark):
    ((key, bad),) = mark.items()
    good = {False: True, True: False, "no": "yes"}[bad] if key != "weight" else 1
    records = [{"messages": PLAIN, key: good}, {"messages": corrected(), key: bad}]
    with pytest.raises(tok.TokError, match=f"chats.jsonl:2: the record's '{key}'") as error:
        shard_chats(records)
    shard_chats(records, where=error.value.advice.split("'")[1])
    assert trained_texts() == [["b<|im_end|>"]]


def test_a_list_of_flags_on_a_record_stops_the_run():
    with pytest.raises(tok.TokError, match="has a 'loss_mask'"):
        shard_chats([{"messages": corrected(), "loss_mask": [0, 0, 0, 1]}])


def test_an_answer_is_not_cut_at_a_tag_that_it_only_speaks_of():
    speaking = [user("a"), assistant("Split it at `</think>`, and keep the end.")]
    for messages in (speaking, speaking + PLAIN):
        with pytest.raises(tok.TokError, match="message 2 speaks of </think>"):
            shard_chats([messages], QWEN)
    assert shard_chats([speaking]).documents == 1


def test_a_prompt_beside_whole_conversations_is_named_as_unread():
    pair = {
        "prompt": "The tower was built in 1889. a",
        "chosen": PLAIN,
        "rejected": [user("a"), assistant("c")],
    }
    with pytest.warns(tok.TokWarning, match="the field 'prompt' holds as much prose"):
        assert shard_chats([pair]).account["unread"] == ["prompt"]
