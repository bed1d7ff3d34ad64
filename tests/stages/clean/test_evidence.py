"""What counts as evidence that a document holds an excluded item, or repeats a short one."""

import json
import random
from pathlib import Path

import pytest

import tok
from helpers.support import contents, jsonl, read, run, use_blocks_of, write
from twins import clean as twin


def prose(generator, words):
    return " ".join(f"w{generator.randrange(10**6)}" for _ in range(words))


def cleaned(texts, **options):
    result = tok.clean(write("c.jsonl", jsonl(texts)), out="clean", **options)
    return result, read("clean")


def test_short_texts_match_only_if_their_symbols_agree():
    texts = [
        "x = a + b",
        "x = a - b",
        "C++",
        "C#",
        "C",
        "-5",
        "5",
        "5.0",
        "5,0",
        "a != b",
        "a = b",
        "???",
        "+++",
        "🎉",
    ]
    copies = ["X=A+B", "c++", "c.", "x = a\n- b"]
    assert cleaned([*texts, *copies], dedup="near")[1] == texts


def test_a_run_of_numbers_is_no_evidence():
    counting = " ".join(map(str, range(1, 21)))
    question = "A ferry carries 48 cars on each of 7 crossings a day, so how many in a week?"
    write("exam.jsonl", jsonl([{"question": question, "answer": counting}]))
    calendar = f"March\nMo Tu We Th Fr Sa Su\n{counting} 21 22"
    result, kept = cleaned([calendar, f"Try this. {question}", "Other."], exclude="exam.jsonl")
    assert (kept, result.runs_without_letters, result.items_too_short) == ([calendar, "Other."], 8, 1)
    with pytest.raises(tok.TokError, match="with a letter"):
        cleaned([calendar], exclude=write("numbers.txt", counting), force=True)


@pytest.mark.parametrize("body_words", [60, 15])
def test_a_licence_is_no_evidence_but_what_follows_it_is(body_words):
    generator = random.Random(0)
    licence, bodies = prose(generator, 50), [prose(generator, body_words) for _ in range(5)]
    write("exam.jsonl", jsonl(f"{licence}\n{body}" for body in bodies))
    code = [f"{licence}\n{prose(generator, 40)}" for _ in range(200)]
    leaked = [f"{licence}\n{bodies[3]}", " ".join(bodies[1].split()[-15:])]
    write("c.jsonl", jsonl([*code, *leaked]))
    said = run(
        "clean", "c.jsonl", "--exclude", "exam.jsonl", "-o", "clean", "--removed", "removed.jsonl"
    ).stderr
    assert read("clean") == code and "38 runs; 200 documents had no other" in said and "warning" not in said
    assert [
        json.loads(line)["matched"]["line"] for line in Path("removed.jsonl").read_text().splitlines()
    ] == [4, 2]


@pytest.mark.parametrize(
    ("different", "copies", "others", "stay"),
    [(100, 1, 0, True), (99, 1, 0, False), (99, 3, 0, False), (100, 1, 9_899, True), (100, 1, 9_900, False)],
)
def test_the_limits_of_what_is_common(different, copies, others, stay):
    generator = random.Random(1)
    opening = prose(generator, 13)
    texts = [f"{opening} {number}" for number in range(different)] * copies + [f"a{n}" for n in range(others)]
    result, _ = cleaned(
        texts if others else [*texts, "a"], exclude=write("exam.txt", f"{opening} {prose(generator, 30)}")
    )
    assert result.removed["excluded"] == (0 if stay else different * copies)


def test_a_question_that_is_quoted_everywhere_still_goes():
    generator = random.Random(2)
    question = prose(generator, 30)
    pages = [f"{prose(generator, 9)} {question}" for _ in range(150)]
    start = " ".join(question.split()[:15])
    result, kept = cleaned([*pages, start, "Other."], exclude=write("exam.txt", question))
    assert (kept, result.runs_too_common, result.documents_spared) == ([start, "Other."], 18, 1)


@pytest.mark.parametrize("seed", range(6))
def test_against_the_twin_for_any_division(seed, monkeypatch):
    use_blocks_of(monkeypatch, 3000)
    monkeypatch.setattr("tok.stages.clean.grouping.evidence.ROWS_AT_ONCE", 7)
    monkeypatch.setattr("tok.stages.clean.grouping.evidence.RUNS_AT_ONCE", 50)
    generator = random.Random(seed)
    passages = [prose(generator, generator.randint(6, 25)) for _ in range(8)] + ["1 2 3 4 5 6 7 8 9"]
    items = [" ".join(generator.sample(passages, generator.randint(1, 3))) for _ in range(6)]
    texts = []
    for number in range(400):
        chosen = [
            passage for rank, passage in enumerate(passages) if generator.random() < 0.9 / (1 + rank / 2)
        ]
        parts = [" ".join(passage.split()[generator.choice([0, 0, 3]) :]) for passage in chosen]
        texts.append(
            f" n{number} ".join([*parts, prose(generator, 2)]) if number % 9 or not texts else texts[-1]
        )
    going, common = twin.contaminated(texts, items, 6, 6)
    options = {"exclude": write("exam.jsonl", jsonl(items)), "ngram": 6, "file_size": 20_000}
    result, kept = cleaned(texts, dedup="none", **options)
    assert kept == [text for index, text in enumerate(texts) if index not in going]
    assert result.runs_too_common == len(common) > 0

    # What goes for its overlap is no one's original, so the duplicates are those of the rest alone.
    tok.clean("c.jsonl", out="near", dedup="near", workers=3, **options)
    tok.clean(write("rest.jsonl", jsonl(kept)), out="rest", dedup="near")
    assert read("near") == read("rest")
    for part in ("1/2", "0/2") * 2:
        tok.clean("c.jsonl", out="parts", dedup="near", part=part, **options)
    assert contents("parts") == contents("near")
