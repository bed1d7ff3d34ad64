"""All steps in one run of `tok clean`: their order, their account, and all that the command keeps with them."""

import gzip
import json
import random
import re
from collections import Counter
from pathlib import Path

import pycld2
import pytest

import tok
from helpers.cleaning import FOOTER, MENU, MODEL, all_bytes, random_pages, written
from helpers.crawls import crawl
from helpers.support import contents, jsonl, run, stories, use_blocks_of, write
from tok.base.progress import Reporter
from tok.stages.clean.repeats.counting import find_repeats
from twins import clean as twin

TAGGING = """
def tag(record):
    with open("calls", "a") as log:
        log.write(".")
    if record["n"] % 11 == 0:
        return None
    return record | {"seen": record["language"], "rest": record["n"] % 7}
"""
ALL_STEPS = {
    "block_urls": "domains.txt",
    "lang": "en,de",
    "apply": "mine.py:tag",
    "repeated_lines": 10,
    "redact": "email,ip",
    "where": ["n != 3", "rest != 2", "language_score > 0.1"],
    "min_chars": 100,
}


def prepared(count, seed=0):
    pages = random_pages(count, random.Random(seed))
    write("raw/a.jsonl", jsonl(pages[: count // 3]))
    write("raw/b.jsonl", jsonl(pages[count // 3 :]))
    write("domains.txt", "a.com\n")
    write("mine.py", TAGGING)
    return pages


def calls():
    return len(Path("calls").read_text())


def by_hand(pages):
    """Return what ALL_STEPS should write, and the cause of each page that goes."""
    fates, left = {}, []
    for page in pages:
        _, language, share, _ = pycld2.detect(page["text"], isPlainText=True)[2][0]
        tests = {
            "where": page["n"] == 3,
            "blocked": ".a.com" in page["url"],
            "language": language not in ("en", "de"),
            "where ": share <= 10,
            "apply": page["n"] % 11 == 0,
            "where  ": page["n"] % 7 == 2,
        }
        if cause := next((cause for cause, fails in tests.items() if fails), None):
            fates[page["n"]] = cause.strip()
        else:
            left.append(
                page
                | {
                    "language": language,
                    "language_score": share / 100,
                    "seen": language,
                    "rest": page["n"] % 7,
                }
            )
    counts, kept = Counter(line for page in left for line in set(twin.lines_of(page["text"]))), {}
    for page in left:
        text = twin.without_lines(page["text"], lambda line: counts[line] >= 10)
        text = re.sub(r"93\.184\.216\.\d+", "192.0.2.1", re.sub(r"\w+@\w+\.\w+", "email@example.com", text))
        if not text.strip() or len(text) < 100 or text in kept:
            fates[page["n"]] = (
                "no_lines_left" if not text.strip() else "length" if len(text) < 100 else "exact"
            )
        else:
            kept[text] = page | {"text": text}
    return list(kept.values()), fates


@pytest.mark.parametrize("seed", range(3))
def test_the_steps_do_what_a_plain_loop_does_and_the_counts_add_up(seed, monkeypatch):
    use_blocks_of(monkeypatch, (700, 5000, 1 << 20)[seed])
    pages = prepared(200, seed)
    result = tok.clean(
        "raw", out="clean", removed="removed.jsonl", file_size=20_000, workers=seed + 1, **ALL_STEPS
    )
    kept, fates = by_hand(pages)
    assert written() == kept and result.account["left_out"] == Counter(fates.values())
    assert {"blocked", "language", "apply", "where", "exact"} <= set(fates.values())
    listed = map(json.loads, Path("removed.jsonl").read_text().splitlines())
    numbers = {entry["line"] - 1 + 66 * entry["file"].endswith("b.jsonl"): entry["cause"] for entry in listed}
    assert numbers == fates

    had = [pages[page["n"]]["text"] for page in kept]
    assert result.account["changed"] == {
        "applied": len(kept),
        "repeated_lines": sum(MENU in text or FOOTER in text for text in had),
        "email": sum("@" in text for text in had),
        "ip": sum("93.184" in text for text in had),
    }
    assert result.kept_bytes == sum(len(page["text"].encode()) for page in kept)
    accounted = result.kept_bytes + sum(result.removed_bytes.values()) + sum(result.cut_bytes.values())
    assert accounted == sum(len(page["text"].encode()) for page in pages)

    languages = {one.language: one for one in result.languages}
    assert {code: one.kept for code, one in languages.items() if one.kept} == Counter(
        page["language"] for page in kept
    )
    by_cause = sum((Counter(one.removed) for one in languages.values()), Counter(where=1))
    assert by_cause == Counter(cause for cause in fates.values() if cause != "blocked")
    assert sum(one.kept_bytes for one in languages.values()) == result.kept_bytes
    assert languages["fr"].removed == {"language": languages["fr"].removed["language"]}


def test_workers_forks_and_parts_give_the_same_bytes_and_the_same_samples(monkeypatch):
    prepared(120)
    options = ALL_STEPS | {"dedup": "near", "file_size": 9000, "classify": f"topic={MODEL}"}
    one = tok.clean("raw", out="one", workers=1, **options)
    monkeypatch.setattr("tok.run.scheduler.LEAST_FORKED_BYTES", 0)
    tok.clean("raw", out="forks", workers=3, **options)
    monkeypatch.setattr("tok.run.scheduler.LEAST_FORKED_BYTES", 1 << 40)
    before = calls()
    missing = [
        tok.clean("raw", out="parts", part=(part, 2), **options).jobs_missing for part in (0, 1, 1, 0, 0, 1)
    ]
    assert all(missing[:5]) and not missing[5] and calls() - before == before // 2
    assert one.files > 2 and contents("one") == contents("forks") == contents("parts")
    assert len({Path(out, ".tok/samples.json").read_bytes() for out in ("one", "forks", "parts")}) == 1


def test_no_record_goes_through_the_steps_twice():
    prepared(90)
    options = ALL_STEPS | {"out": "clean", "file_size": 9000}
    tok.clean("raw", **options | {"out": "expected"})
    once = calls()
    for step in ("counting lines", "removing lines", "grouping", "writing"):

        def stop(event, step=step):
            if event.kind == "progress" and event.text == step:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            tok.clean("raw", progress=stop, force=True, **options)
        assert b"@mail.org" not in all_bytes("clean") and b"email@example.com" in all_bytes("clean")
    assert not tok.clean("raw", **options).unchanged and contents("clean") == contents("expected")
    assert tok.clean("raw", **options).unchanged
    assert calls() == 2 * once


def test_another_count_of_lines_is_another_recipe_but_runs_no_step_again(monkeypatch):
    prepared(60)
    assert "repeated_lines" in tok.clean("raw", out="clean", lang="any", repeated_lines=10).account["changed"]
    monkeypatch.setattr(pycld2, "detect", None)
    with pytest.raises(tok.TokError, match="`repeated_lines=10`, not `repeated_lines=99`"):
        tok.clean("raw", out="clean", lang="any", repeated_lines=99)
    assert not tok.clean("raw", out="clean", lang="any", repeated_lines=99, force=True).account["changed"]


def test_force_runs_a_function_again_since_what_it_reads_may_have_changed():
    write("a.txt", "one\ntwo\n")
    write(
        "mine.py",
        "def keep(record):\n    return record if record['text'] in open('wanted').read() else None\n",
    )
    for wanted in ("one", "one", "two"):
        write("wanted", wanted)
        tok.clean("a.txt", out="clean", apply="mine.py:keep", force=True)
        assert written() == [{"text": wanted}]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [("mine.py", TAGGING.replace("11", "13"), "other code"), ("domains.txt", "b.com\n", "other domains")],
)
def test_a_changed_function_or_list_is_another_recipe(name, content, said):
    prepared(40)
    tok.clean("raw", out="clean", **ALL_STEPS)
    old = written()
    write(name, content)
    with pytest.raises(tok.TokError, match=said):
        tok.clean("raw", out="clean", **ALL_STEPS)
    assert name in run("inspect", "clean").stderr
    tok.clean("raw", out="clean", force=True, **ALL_STEPS)
    assert written() != old


def test_a_damaged_draft_is_found_and_made_again():
    prepared(60)
    tok.clean("raw", out="clean", redact="email")
    expected = contents("clean")
    draft = max(Path("clean/.tok").glob("*.work"), key=lambda path: path.stat().st_size)
    draft.write_bytes(draft.read_bytes().replace(b"the", b"THE"))
    for path in Path("clean").glob("part-*"):
        path.unlink()
    with pytest.raises(tok.TokError, match="was damaged"):
        tok.clean("raw", out="clean", redact="email")
    tok.clean("raw", out="clean", redact="email")
    assert contents("clean") == expected


def test_what_was_redacted_is_nowhere_even_after_a_run_that_did_not_redact():
    prepared(150)
    write(
        "mine.py", "def tag(record):\n    assert record['n'] % 5, record['text'][-90:]\n    return record\n"
    )
    flags = ["raw", "-o", "clean", "--removed", "removed.jsonl", "--lang", "en", "--dedup", "near", "--force"]
    flags += ["--repeated-lines", 9, "--apply", "mine.py:tag", "--on-error", "skip", "--where", "n > 20"]
    secrets = [b"boss@", b"@shop.net", b"@mail.org", b"93.184."]
    run("clean", *flags)
    assert all(secret in all_bytes("clean") for secret in secrets)
    done = run("clean", *flags, "--redact", "email,ip", "--json")
    everything = (
        all_bytes("clean") + Path("removed.jsonl").read_bytes() + (done.stdout + done.stderr).encode()
    )
    assert b"Write to email@example.com" in everything and not [one for one in secrets if one in everything]


def test_lines_that_differ_only_in_an_address_are_not_repeated():
    texts = [f"{story}\nWrite to me{number}@mail.org today." for number, story in enumerate(stories(5))]
    tok.clean(texts, out="clean", repeated_lines=2, redact="email")
    assert [record["text"] for record in written()] == [
        f"{story}\nWrite to email@example.com today." for story in stories(5)
    ]


def test_a_line_counts_once_in_a_document_and_at_exactly_n_documents():
    texts = ["thrice\nthrice\nthrice\na", " three \nb\ntwo", "c\nthree\r\ntwo", "three\n\nthree", ""]
    result = tok.clean(texts, out="clean", repeated_lines=3)
    assert [record["text"] for record in written()] == [texts[0], "b\ntwo", "c\r\ntwo", ""]
    assert (result.account["left_out"], result.account["changed"]) == (
        {"no_lines_left": 1},
        {"repeated_lines": 2},
    )


def test_lines_are_counted_exactly_in_a_tiny_memory(monkeypatch):
    generator = random.Random(0)
    texts = ["\n".join(f"line {int(generator.paretovariate(0.3))}" for _ in range(12)) for _ in range(900)]

    def in_little_memory(folder, hashes, least, memory, workers, reporter):
        return find_repeats(folder, hashes, least, 200_000, workers, Reporter())

    monkeypatch.setattr("tok.stages.clean.first_rounds.find_repeats", in_little_memory)
    tok.clean(write("a.jsonl", jsonl(texts)), out="clean", repeated_lines=4, dedup="none", file_size=30_000)
    counts = Counter(line for text in texts for line in set(text.split("\n")))
    expected = ["\n".join(line for line in text.split("\n") if counts[line] < 4) for text in texts]
    assert [record["text"] for record in written()] == list(filter(None, expected))


def test_a_held_out_file_that_is_excluded_gets_its_fields_and_is_redacted_but_loses_nothing():
    pages = random_pages(40, random.Random(1))
    write("data/test.jsonl", jsonl(pages))
    write("data/train.jsonl", jsonl({"text": f"{MENU}\n{story}"} for story in stories(12, "validation")))
    result = tok.clean(
        "data", out="clean", exclude="data/test.jsonl", ngram=400, lang="en", repeated_lines=5, redact="email"
    )
    held_out, train = written()[:40], written()[40:]
    assert result.splits["test"] == 40 and "fr" in {record["language"] for record in held_out}
    assert [record["text"] for record in held_out] == [
        re.sub(r"\w+@\w+\.\w+", "email@example.com", page["text"]) for page in pages
    ]
    assert train and not any(MENU in record["text"] for record in train)


def test_a_crawl_is_extracted_once_and_its_other_records_are_counted(monkeypatch):
    import resiliparse.extract.html2text as library

    extracted, extract = [], library.extract_plain_text
    monkeypatch.setattr(
        library, "extract_plain_text", lambda *a, **k: extracted.append(1) or extract(*a, **k)
    )
    texts = [*stories(6), stories(1)[0]]
    result = tok.clean(write("a.warc.gz", crawl(texts, gzip=True)), out="clean", workers=1)
    assert [record["text"] for record in written()] == texts[:6] and list(written()[0]) == [
        "text",
        "url",
        "date",
        "id",
    ]
    assert result.account["left_out"].keys() == {"not_page", "exact"} and result.removed["not_page"] >= 14
    assert len(extracted) == 7


def test_one_stream_gives_a_function_and_a_model_to_several_processes(monkeypatch):
    use_blocks_of(monkeypatch, 2000)
    write("a.jsonl.gz", gzip.compress(jsonl(stories(100)).encode()))
    write(
        "mine.py",
        "import os\ndef note(record):\n    open(f'pid-{os.getpid()}', 'w')\n    return record | {'n': 1}\n",
    )
    options = {"apply": "mine.py:note", "classify": f"topic={MODEL}"}
    tok.clean("a.jsonl.gz", out="one", workers=1, **options)
    monkeypatch.setattr("tok.run.spreading.BYTES_BEFORE_PROCESSES", 0)
    tok.clean("a.jsonl.gz", out="two", workers=2, **options)
    assert contents("two") == contents("one") and len(list(Path().glob("pid-*"))) >= 2


def test_a_process_that_is_left_from_one_run_serves_the_next_in_its_own_folder(monkeypatch):
    monkeypatch.setattr("tok.run.spreading.BYTES_BEFORE_PROCESSES", 0)
    file = Path(
        write("mine.py", "word = open('word').read()\ndef note(record):\n    return {'text': word}\n")
    ).absolute()
    for word in ("one", "two"):
        monkeypatch.chdir(Path(write(file.parent / word / "word", word)).parent)
        tok.clean(["a"], out="clean", apply=f"{file}:note", workers=2)
        assert written() == [{"text": word}]


@pytest.mark.parametrize("name", ["mine.py", "domains.txt"])
def test_the_files_of_the_steps_are_inputs_that_are_never_replaced(name):
    prepared(20)
    with pytest.raises(tok.UsageError, match="it is an input of this run"):
        tok.clean("raw", out="clean", removed=name, force=True, **ALL_STEPS)


def test_an_excluded_item_is_quoted_without_its_address():
    item = "Ask bob@mail.org whether one two three four five six seven eight nine ten eleven twelve thirteen is right"
    tok.clean(
        [item, "other"], out="clean", exclude=write("exam.txt", item), redact="email", removed="removed.jsonl"
    )
    quoted = all_bytes("clean") + Path("removed.jsonl").read_bytes()
    assert b"Ask email@example.com whether" in Path("removed.jsonl").read_bytes() and b"bob@" not in quoted
