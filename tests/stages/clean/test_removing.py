"""What `tok clean` removes, and the account that it gives."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

import tok
from helpers.support import contents, jsonl, read, run, run_json, stories, write
from tok.stages.clean.grouping.duplicates import Duplicates, rows_in_a_band
from tok.stages.clean.grouping.resources import Resources
from twins import clean as twin


def words(count, generator):
    return [f"w{generator.randrange(10**6)}" for _ in range(count)]


def cleaned(records, **options):
    """The result, the texts that are kept, and the lines of --removed."""
    source = write("a.jsonl", jsonl(records)) if isinstance(records, list) else records
    result = tok.clean(source, out="clean", removed="removed.jsonl", force=True, **options)
    return result, read("clean"), list(map(json.loads, Path("removed.jsonl").read_text().splitlines()))


def test_every_cause_is_counted_and_listed_with_what_it_matched():
    generator = random.Random(0)
    page, question = (" ".join(words(count, generator)) for count in (200, 20))
    write("bench/q.jsonl", "\n" + jsonl([{"id": 1, "q": {"parts": ["too short", question]}}]))
    texts = [
        page,
        "é" * 9,
        page,
        page.upper() + "!",
        f"So: {question[10:]}",
        "é" * 10,
        "x" * 9999,
        "unwanted",
    ]
    records = [{"text": text, "score": int(text != "unwanted")} for text in texts]
    options = {"dedup": "near", "exclude": "bench", "min_chars": 10, "max_chars": 9998, "where": "score > 0"}
    result, kept, removed = cleaned(records, **options)

    assert (kept, result.documents, result.kept, result.items_too_short) == ([page, "é" * 10], 8, 2, 1)
    assert result.removed == {"exact": 1, "near": 1, "excluded": 1, "length": 2, "where": 1}
    sizes = [len(page), len(page) + 1, len(texts[4]), 18 + 9999, 8]
    assert (list(result.removed_bytes.values()), result.kept_bytes) == (sizes, len(page) + 20)
    first = {"file": "a.jsonl", "line": 1}
    assert [(entry["line"], entry["cause"], entry.get("matched")) for entry in removed] == [
        (2, "length", None),
        (3, "exact", first),
        (4, "near", first),
        (5, "excluded", {"file": "bench/q.jsonl", "line": 2, "text": question[:80]}),
        (7, "length", None),
        (8, "where", None),
    ]
    assert [(group.documents, group.line, group.text) for group in result.groups] == [(3, 1, page[:80])]
    assert [(item.documents, item.file, item.line) for item in result.excluded_items] == [(1, "q.jsonl", 2)]


@pytest.mark.parametrize(("dedup", "kept"), [("none", 4), ("exact", 3), ("near", 2)])
def test_the_kinds_of_duplicate(dedup, kept):
    texts = ["Hello, world", "hello there", "hello world.", "Hello, world"]
    assert cleaned(texts, dedup=dedup)[1] == texts[:kept]


def planted(similarity, generator, unit):
    """Two texts with about that Jaccard similarity: the second has its end replaced."""
    parts = [unit(generator) for _ in range(generator.choice([60, 200, 500]))]
    changed = round((len(parts) - 4) * (1 - similarity) / (1 + similarity))
    return "".join(parts), "".join([*parts[:-changed], *(unit(generator) for _ in range(changed))])


@pytest.mark.parametrize(
    "unit",
    [lambda g: f"w{g.randrange(10**6)} ", lambda g: chr(g.randrange(0x4E00, 0x9FA5))],
    ids=["words", "han"],
)
def test_recall_and_precision_against_exact_similarity(unit):
    generator, wanted = random.Random(1), {0.9: (0.97, 1), 0.8: (0.35, 0.65), 0.5: (0, 0.01)}
    pairs = {similarity: [planted(similarity, generator, unit) for _ in range(200)] for similarity in wanted}
    kept = set(cleaned([text for some in pairs.values() for pair in some for text in pair], dedup="near")[1])
    for similarity, (least, most) in wanted.items():
        assert all(abs(twin.jaccard(*pair) - similarity) < 0.02 for pair in pairs[similarity][:20])
        assert all(first in kept for first, _ in pairs[similarity])
        assert least <= np.mean([second not in kept for _, second in pairs[similarity]]) <= most
    lower = set(cleaned("a.jsonl", dedup="near", similarity=0.35)[1])
    assert np.mean([second not in lower for _, second in pairs[0.5]]) > 0.9


@pytest.mark.parametrize(("room", "workers"), [(600, 1), (15_000, 3), (10**8, 2)])
@pytest.mark.parametrize("work_bytes", [0, 10**9], ids=["threads", "forks"])
def test_grouping_is_that_of_a_plain_loop_in_any_memory(room, workers, work_bytes):
    generator, count, rows = np.random.default_rng(room), 400, rows_in_a_band(0.8)
    signatures = generator.integers(0, 2**16, (count, 128), np.uint16)
    for document in range(1, count):  # chains, crowds and strangers
        like = generator.choice([document - 1, 0, generator.integers(document), document])
        copied = generator.random(128) < generator.choice([0.75, 0.9, 1])
        signatures[document, copied] = signatures[like, copied]
    halves = np.array(
        [[hash(s.tobytes()) % 2**64, hash(s.tobytes()[::-1]) % 2**64] for s in signatures], np.uint64
    )

    first_with, matches = {}, {}
    for document, own in enumerate(signatures):
        if (same := first_with.setdefault(own.tobytes(), document)) != document:
            matches[document] = same
            continue
        bands = (own[band * rows :][:rows].tobytes() for band in range(128 // rows))
        firsts = {first_with.setdefault(key, document) for key in enumerate(bands)} - {document}
        if confirmed := [other for other in firsts if (signatures[other] == own).sum() >= 103]:
            matches[document] = min(confirmed)
    heads = list(range(count))
    for document, match in matches.items():
        heads[document] = heads[match]

    firsts = np.array([0, 90, 90, 91, 250, count])

    def by_job(rows):
        return lambda job, advance: np.array_split(rows[firsts[job] : firsts[job + 1]], 12)

    duplicates = Duplicates(firsts, Resources(workers, room, lambda count: None, work_bytes))
    duplicates.find_exact(by_job(halves))
    duplicates.find_near(by_job(signatures), 0.8)
    duplicates.count_groups()
    distances = duplicates.exact.read(0, count) + duplicates.near.read(0, count)
    assert {document: document - back for document, back in enumerate(distances.tolist()) if back} == matches
    largest = sorted(
        ((heads.count(head), head) for head in set(heads)), key=lambda group: (-group[0], group[1])
    )
    assert duplicates.largest_groups(0, count, 5) == largest[:5]


def test_of_duplicates_in_two_splits_the_training_one_goes():
    for split, texts in {"train": "abcd", "validation": "bce", "test": "cf"}.items():
        write(f"corpus/{split}.jsonl", jsonl(texts))
    result, _, removed = cleaned("corpus")
    assert {split: "".join(read("clean", split=split)) for split in result.splits} == {
        "train": "ad",
        "validation": "be",
        "test": "cf",
    }
    assert [entry["matched"]["file"] for entry in removed] == [
        f"corpus/{n}.jsonl" for n in ("test", "validation", "test")
    ]


@pytest.mark.parametrize("name", ["b.jsonl", "b.csv", "b.txt", "b.parquet"])
def test_a_short_item_is_matched_whole_and_a_long_one_by_any_run(name):
    generator = random.Random(2)
    items = [words(count, generator) for count in (7, 8, 12, 30)]
    if name == "b.parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        pq.write_table(pa.table({"choices": [[" ".join(item)] for item in items]}), name)
    else:
        spelling = {"b.jsonl": '{{"q": "{}"}}\n', "b.csv": "1,{}\n", "b.txt": "{}\n"}[name]
        write(name, "n,question\n" * (name == "b.csv") + "".join(spelling.format(" ".join(i)) for i in items))
    going = [items[1], items[2], items[3][:13], items[3][9:22], items[3][17:]]
    staying = [items[0], items[1][1:], items[2][:-1], items[3][5:17], [*items[3][:8], "x", *items[3][8:16]]]
    texts = [f"Before. {', '.join(run).upper()} after" for run in going + staying]
    assert cleaned(texts, exclude=[name])[1] == texts[5:]
    assert cleaned(texts, exclude=[name], ngram=8)[1] == texts[5:7]


def test_the_fields_to_exclude():
    first, second = stories(2)
    write("b.jsonl", jsonl([{"question": first, "answer": {"text": second}}]))
    texts = [first, second, "other"]
    assert cleaned(texts, exclude="b.jsonl", ngram=5)[1] == ["other"]
    assert cleaned(texts, exclude="b.jsonl", ngram=5, exclude_field="answer.text")[1] == [first, "other"]
    with pytest.raises(
        tok.TokError, match=r"no record has 'prompt'; the fields are 'question', 'answer\.text'"
    ):
        cleaned(texts, exclude="b.jsonl", exclude_field="prompt")
    with pytest.raises(tok.TokError, match="no text there has 8 words"):
        cleaned(texts, exclude=write("c.txt", "too short\n"))
    with pytest.raises(tok.TokError, match=r"d\.jsonl:2: "):
        cleaned(texts, exclude=write("d.jsonl", '{"q": "a"}\n{cut\n'))


def test_conversations_are_compared_by_what_is_said():
    question = " ".join(words(20, random.Random(3)))
    said = [("user", "human", question), ("assistant", "gpt", "Yes.")]
    records = [
        {"id": 1, "messages": [{"role": role, "content": text} for role, _, text in said]},
        {"id": 2, "conversations": [{"from": role, "value": text} for _, role, text in said]},
        {"id": 3, "prompt": question, "completion": "No."},
        {"id": 4, "prompt": "a", "completion": "bc"},
    ]
    path = write("chats.jsonl", jsonl(records))

    def kept(**options):
        tok.clean(path, out="clean", force=True, **options)
        return [json.loads(line)["id"] for file in Path("clean").glob("*.jsonl") for line in file.open()]

    assert (kept(), kept(min_chars=3), kept(min_chars=4)) == ([1, 3, 4], [1, 3, 4], [1, 3])
    assert kept(exclude=write("b.txt", question)) == [4]
    assert kept(field="messages", on_error="skip") == [1]


def test_the_command_line():
    texts = [*stories(50), *stories(3) * 2, "\x1b[31m red", "\x1b[31m red"]
    told = run("clean", "-", "-o", "clean", "--dedup", "near", input=jsonl(texts)).stderr
    assert "kept 51 of 58 documents" in told and "3 × <stdin>:1" in told and "\x1b" not in told
    report = run_json("clean", write("a.jsonl", jsonl(texts)), "--min-chars", 10)
    assert (report["documents"], report["kept"], report["removed"]["length"]) == (58, 50, 2)
    before = contents("tok-out/clean")
    assert "up to date" in run("clean", "a.jsonl", "--min-chars", 10).stderr
    assert "made with --min-chars 10, not --min-chars 0" in run("clean", "a.jsonl", status=1).stderr
    assert (
        "no document is kept; removed: length 58"
        in run("clean", "a.jsonl", "--min-chars", 999, "--force", status=1).stderr
    )
    assert contents("tok-out/clean") == before
    assert "exact=6" in run("inspect", "tok-out/clean").stdout and ": ok" in run("verify").stdout
    for flags in (
        ["--similarity", 0.9],
        ["--ngram", 5],
        ["--memory", "1MB"],
        ["--removed", "tok-out/clean/a.jsonl"],
        ["--dedup", "all"],
    ):
        assert flags[0] in run("clean", "a.jsonl", *flags, status=2).stderr
    assert "lies in the input" in run("clean", ".", status=2).stderr
