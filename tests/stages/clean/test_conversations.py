"""Which conversations `tok clean` takes for copies, and what --exclude finds in them."""

import csv
import json
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tok
from helpers.conversations import assistant, user
from helpers.support import jsonl, run, write
from tok.stages.clean.conversations import comparing
from twins import clean as twin

QUESTION = "A ferry carries 48 cars on each crossing and makes seven crossings a day, so how many in a week?"
HAN = "渡轮每次运送四十八辆汽车，每天七班，一周共运送多少辆汽车？"


def prose(count, seed):
    generator = random.Random(seed)
    return " ".join(f"w{generator.randrange(10**6)}" for _ in range(count))


def system(content, role="system"):
    return {"role": role, "content": content}


def call(arguments, name="solve", **more):
    return {"type": "function", "function": {"name": name, "arguments": arguments}, **more}


def calling(*calls):
    return {"role": "assistant", "tool_calls": list(calls)}


def result(content, **more):
    return {"role": "tool", "content": content, **more}


def chat(*messages, **fields):
    return {"messages": list(messages), **fields}


def removed(records, **options):
    """Return the cause of each record that goes, by its index."""
    source = write("a.jsonl", jsonl(records)) if isinstance(records, list) else records
    tok.clean(source, out="clean", removed="removed.jsonl", force=True, **options)
    entries = map(json.loads, Path("removed.jsonl").read_text().splitlines())
    return {entry["line"] - 1: entry["cause"] for entry in entries}


def two_calls(first, second, answered):
    calls = [call({"port": port}, **({"id": id} if id else {})) for port, id in (("a", first), ("b", second))]
    results = [result(str(n), **({"tool_call_id": id} if id else {})) for n, id in enumerate(answered)]
    return chat(user("Tides?"), calling(*calls), *results, assistant("Low."))


def test_records_that_differ_in_any_part_all_stay_and_their_copies_go():
    asked, answered = user("a b"), assistant("c")
    image = {"type": "image_url", "image_url": {"url": "x.png"}}
    text = {"type": "text", "text": "a b"}
    records = [
        chat(asked, answered),
        chat(assistant("a b"), user("c")),
        chat(system("a b"), answered),
        chat(system("a b", "developer"), answered),
        chat(user("a"), assistant("b c")),
        chat(user("a b\x1fc")),
        *(
            chat(asked, assistant("c", **{key: value}))
            for key in ("reasoning_content", "name")
            for value in "xy"
        ),
        *(chat(asked, assistant("c", **flag)) for flag in ({"weight": 0}, {"weight": 0.5}, {"masked": True})),
        *(chat(asked, answered, tools=[{"name": name}]) for name in "xy"),
        *(chat(asked, answered, documents=[text]) for text in "xy"),
        *(chat(asked, answered, chat_template_kwargs={"enable_thinking": on}) for on in (True, False)),
        *(chat(asked, answered, system=text) for text in "xy"),
        *(chat(system("z"), asked, answered, system=text) for text in "xy"),
        *(chat(asked, answered, label=label) for label in (True, False)),
        *(chat(asked, answered, images=[name]) for name in "xy"),
        *(chat(asked, {"role": "narrator", "content": text}, answered) for text in "xy"),
        chat(user([image, text]), answered),
        chat(user([text, image]), answered),
        *({"instruction": "a b", "context": text, "output": "c"} for text in "xy"),
        *(chat(asked, calling(call({"n": n}))) for n in (1, 2)),
        *(chat(asked, calling(call({})), result({"n": n})) for n in (1, 2)),
        chat(asked, answered, asked, answered),
        {"prompt": [asked, answered, asked], "completion": [answered]},  # which trains on one answer only
        two_calls("p", "q", "pq"),
        two_calls("p", "q", "qp"),
        two_calls("p", "q", "pz"),
    ]
    copies = [record | {"id": 7, "source": "elsewhere"} for record in records]
    assert removed(records + copies) == dict.fromkeys(range(len(records), 2 * len(records)), "exact")


TOOL = {"name": "tide", "description": "Gives the tide.", "parameters": {"type": "object"}}


@pytest.mark.parametrize(
    "records",
    [
        [
            chat(system("Be brief."), user("Q\n\nC"), assistant("A")),
            chat({"content": "Q\n\nC", "role": "user", "name": None}, assistant("A"), system="Be brief."),
            {"system_prompt": "Be brief.", "question": "Q", "context": "C", "response": "A"},
            {"System": "Be brief.", "Instruction": "Q", "Input": "C", "Output": "A"},
            {
                "system": "Be brief.",
                "conversations": [{"from": "human", "value": "Q\n\nC"}, {"from": "gpt", "value": "A"}],
            },
        ],
        [
            chat(user("Q"), calling(call({"a": 1, "b": 2}, id="x")), tools=[TOOL]),
            chat(user("Q"), calling(call('{"b":2,"a":1}')), tools=[{"type": "function", "function": TOOL}]),
            {"query": "Q", "answers": '[{"name": "solve", "arguments": {"a": 1, "b": 2}}]', "tools": [TOOL]},
        ],
        [
            two_calls("p", "q", "pq"),
            two_calls("q", "p", "qp"),
            two_calls("p", "p", "pp"),
            two_calls(None, None, [None, None]),
        ],
        [{"prompt": "Q", "completion": "A", "label": label} for label in (False, 0, "false")],
    ],
    ids=["layouts", "tools", "ids", "labels"],
)
def test_one_conversation_in_several_spellings_is_kept_once(records):
    assert removed(records) == dict.fromkeys(range(1, len(records)), "exact")


@pytest.mark.parametrize("dedup", ["exact", "near"])
def test_a_pair_with_its_sides_swapped_is_no_copy(dedup):
    prompt, good, bad = prose(300, 0), f"{prose(50, 1)} 42", f"{prose(50, 1)} 43"
    records = [
        {"prompt": prompt, "chosen": good, "rejected": bad},
        {"prompt": prompt, "chosen": bad, "rejected": good},
        {"chosen": [user(prompt), assistant(good)], "rejected": [user(prompt), assistant(bad)]},
        {"prompt": f"So {prompt}", "chosen": good, "rejected": bad},
    ]
    assert removed(records, dedup=dedup) == ({2: "exact", 3: "near"} if dedup == "near" else {2: "exact"})


@pytest.mark.parametrize(
    "with_shared",
    [
        lambda text, asked: chat(system(text), user(asked), assistant("Yes.")),
        lambda text, asked: chat(system(text, "developer"), user(asked), assistant("Yes.")),
        lambda text, asked: chat(user(asked), assistant("Yes."), tools=[TOOL | {"description": text}]),
        lambda text, asked: chat(user(asked), assistant("Yes."), documents=[text]),
        lambda text, asked: {"instruction": asked, "context": text, "response": "Yes."},
    ],
    ids=["system", "developer", "tools", "documents", "context"],
)
def test_a_long_shared_part_must_be_equal_and_does_not_drown_the_rest(with_shared):
    shared, asked = prose(1000, 0), prose(200, 1)
    records = [with_shared(shared, prose(15, seed)) for seed in range(2, 27)]
    records += [with_shared(shared, asked), with_shared(f"{shared} too", asked)]
    records.append(with_shared(shared, f"Please: {asked}"))
    assert removed(records, dedup="near") == {27: "near"}


def test_near_answers_stay_apart_if_they_are_trained_otherwise():
    asked, answer = user(prose(100, 0)), prose(200, 1)
    records = [
        chat(asked, assistant(f"{answer} 1"), label=True),
        chat(asked, assistant(f"{answer} 2"), label=False),
        chat(asked, assistant(f"{answer} 3", weight=0), label=True),
        chat(asked, assistant(f"{answer} 4"), label=True, image="a.png"),
        chat(asked, assistant(f"{answer} 5", reasoning_content=prose(300, 2)), label=True),
        chat(asked, assistant(f"{answer} 6", weight=1), label=1),
        chat(asked, assistant(f"{answer} 7"), label="no"),
    ]
    assert removed(records, dedup="near") == {5: "near", 6: "near"}


def test_the_similarity_is_that_of_the_messages_after_the_system_prompt():
    records, similarities = [], []
    for seed, changed in enumerate([2, 60] * 30):
        words = prose(200, seed).split()
        texts = " ".join(words), " ".join([*words[:-changed], prose(changed, 1000 + seed)])
        similarities.append(twin.jaccard(*texts))
        halves = (text.split(" ", 50) for text in texts)
        records += [
            chat(system(prose(900, -1)), user(" ".join(half[:50])), assistant(half[50])) for half in halves
        ]
    # Those that are too short are taken out first, and must not shift the others' settings.
    found = removed([*records, chat(user("Hi"))][::-1], dedup="near", min_chars=10)
    near = {2 * n + 2: "near" for n, similarity in enumerate(similarities[::-1]) if similarity > 0.8}
    assert found == {0: "length"} | near and len(near) == 30


def test_the_length_is_that_of_contents_and_calls():
    called = len('{"name":"solve","arguments":{"n":1}}')
    messages = (
        user("éé"),
        calling(call({"n": 1}, id="x")),
        result([1]),
        assistant("abc", reasoning_content="long"),
    )
    record, length = chat(*messages, system="s", tools=[TOOL]), 1 + 2 + called + 3 + 3
    records = [record, chat(user("x" * (length - 1))), chat(user("x" * (length + 1)))]
    assert removed(records, min_chars=length, max_chars=length) == {1: "length", 2: "length"}


def places_for(text):
    """Return conversations that each hold the text in another place."""
    hello, done, spelled = user("Hello"), assistant("Done."), json.dumps({"q": text})
    return [
        chat(user(text), done),
        chat(hello, assistant("Done.", reasoning_content=text)),
        chat(hello, assistant([{"type": "thinking", "thinking": text}, {"type": "text", "text": "Done."}])),
        chat(hello, calling(call({"q": [text]}))),
        chat(hello, calling(call(spelled))),
        chat(hello, calling(call(json.dumps({"body": spelled})))),
        chat(hello, assistant(f"<tool_call>{spelled}</tool_call>")),
        chat(hello, calling(call({})), result(spelled)),
        chat(hello, calling(call({})), result({"found": text})),
        chat(hello, done, tools=json.dumps([TOOL | {"description": text}])),
        chat(hello, done, documents=[{"title": "A", "text": text}]),
        chat(hello, done, system=text),
        chat(system("Be brief."), hello, done, system=text),
        chat(hello, done, chat_template_kwargs={"custom_instructions": text}),
        chat(hello, {"role": "narrator", "content": text}, done),
        {"instruction": "Hello", "context": text, "output": "Done."},
    ]


@pytest.mark.parametrize("text", [QUESTION.replace(" ", "\n"), HAN], ids=["lines", "han"])
def test_exclude_looks_at_all_of_a_conversation(text):
    write(
        "exam.jsonl", jsonl([{"question": QUESTION, "answer": "2352"}, {"question": HAN, "answer": "2352"}])
    )
    going = places_for(text)
    found = removed(going + places_for("Something else"), exclude="exam.jsonl", dedup="none")
    assert found == dict.fromkeys(range(len(going)), "excluded")


@pytest.mark.parametrize("name", ["exam.jsonl", "exam.csv"])
def test_the_excluded_corpus_may_be_conversations(name):
    questions = [prose(14, seed) for seed in range(len(places_for("")))]
    records = [places_for(text.replace(" ", "\n"))[n] for n, text in enumerate(questions)]
    if name == "exam.csv":
        questions = questions[:9]
        with open(name, "w", newline="") as file:
            csv.writer(file).writerows(
                [["messages"], *([json.dumps(one["messages"])] for one in records[:9])]
            )
    else:
        write(name, jsonl(records))
    found = removed([*questions, "Hello, this is something else."], exclude=name)
    assert found == dict.fromkeys(range(len(questions)), "excluded")


def test_one_message_of_the_excluded_conversations_can_be_named():
    prompt = system(prose(30, 0))
    write("exam.jsonl", jsonl([chat(prompt, user(QUESTION))]))
    records = [chat(prompt, user(text)) for text in ("Hello", QUESTION)]
    assert removed(records, exclude="exam.jsonl", exclude_field="messages.1.content") == {1: "excluded"}


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_the_fields_that_are_not_compared_are_named(name):
    fields = {"id": 1, "meta": {"lang": "en", "site": "x"}, "label": True, "image": "a.png", "empty": None}
    records = [{"Question": f"Q{n}", "answer": "A", "system": "S", **fields} for n in range(3)]
    if name == "a.parquet":
        pq.write_table(pa.Table.from_pylist(records), name)
    else:
        write(name, jsonl(records))
    for options, unread in [
        ({}, ["id", "meta"]),
        ({"where": "meta.lang == en"}, ["id", "meta.site"]),
        ({"compose": {"prompt": "{Question} {meta.site}", "completion": "{id}"}}, ["answer", "meta.lang"]),
    ]:
        for force in (True, False):  # the second run reuses the jobs
            assert tok.clean(name, out="clean", force=force, **options).account["unread"] == unread
    assert "not read or compared: id, meta" in run("clean", name, "-o", "other").stderr


def test_a_folder_that_other_rules_cleaned_needs_force(monkeypatch):
    write("a.jsonl", jsonl([chat(user("a"))] * 2))
    with monkeypatch.context() as patch:
        patch.setattr(comparing, "RULES", 1)
        patch.setattr(comparing, "_identity", id)
        assert tok.clean("a.jsonl", out="clean").kept == 2
    with pytest.raises(tok.TokError, match="an earlier way of reading conversations"):
        tok.clean("a.jsonl", out="clean")
    assert tok.clean("a.jsonl", out="clean", force=True).kept == 1


@pytest.mark.parametrize("name", ["reasoning", "passage"])
def test_records_that_differ_in_what_could_be_composed_are_no_copies(name):
    records = [{"question": QUESTION, "answer": "2352", name: prose(9, n // 2), "id": n} for n in range(4)]
    assert removed(records) == {1: "exact", 3: "exact"}


def test_a_long_shared_instruction_does_not_make_problems_alike():
    records = [
        {"instruction": prose(400, 0), "input": prose(9, n), "output": prose(3, -n)} for n in range(1, 11)
    ]
    assert removed(records, dedup="near") == {}


def test_one_side_of_a_pair_that_is_text_is_cleaned_as_text():
    records = [{"prompt": prose(9, n), "chosen": "Yes.", "rejected": "No."} for n in range(2)]
    assert removed(records, field="chosen") == {1: "exact"}
