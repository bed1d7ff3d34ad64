"""`tok report`: its figures against the data itself, and what a published card must not hold."""

import json
import shutil
import statistics
import tomllib
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import tok
from helpers.builds import TEXTS, data_in, project, texts_of
from helpers.cleaning import GERMAN
from helpers.support import jsonl, run, run_json, write
from tok.reports.card import sampling

PHASES = """
[[phase]]
rows = 60
weights = { a = 3, b = 1 }
[[phase]]
rows = 20
ramp = true
weights = { b = 1, c = 1 }
"""
STORED = sorted(path.parent for path in Path(__file__).parents[2].glob("fixtures/**/*manifest.json"))
HOSTILE = (
    "<script>x</script> <img src=x> [a](http://b.example) **c** _d_ `e` | f &amp; ~~g~~ $h$ www.i.example"
)
OWN_TAGS = {
    "html",
    "head",
    "meta",
    "title",
    "style",
    "body",
    "main",
    "h1",
    "h2",
    "h3",
    "p",
    "dl",
    "dt",
    "dd",
    "div",
}
OWN_TAGS |= {
    "table",
    "thead",
    "tbody",
    "tr",
    "th",
    "td",
    "strong",
    "pre",
    "code",
    "blockquote",
    "figure",
    "span",
}
OWN_TAGS |= {"ul", "li", "svg", "rect", "polygon", "line"}


class Shown(HTMLParser):
    """What a browser makes of a card."""

    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = Counter(), [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def both_forms(card):
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return Shown(card.html()), Shown(markdown.render(card.markdown()))


def test_the_figures_are_those_of_the_data():
    write("c.jsonl", jsonl([*TEXTS[:3], *TEXTS[360:560], TEXTS[500], GERMAN]))
    long = [text for text in TEXTS[400:560] if len(text.split()) > 13]
    write("exams/one/test.jsonl", jsonl(long[:2]))
    write("exams/two/test.jsonl", jsonl(long[2:3]))
    project("a", "b", "c", more=f'[clean]\nlang = "any"\nexclude = "exams"\n[shard]\nholdout = 0.1\n{PHASES}')
    loader = tok.Loader(tok.build().plan, 1)
    assert len(list(loader)) == 80
    card = tok.report()
    source, shards = card.sources[2], tok.open("tok-out/sources/c/shards")
    lengths, held_out = list(map(len, shards)), tok.open("tok-out/sources/c/shards-validation")
    assert [one.name for one in card.sources] == ["a", "b", "c"]
    assert source.lost_to_sources == {"b": 20, "a": 3}
    assert source.lost_to_benchmarks == {"one/test.jsonl": 2, "two/test.jsonl": 1}
    assert [step["account"]["left_out"] for step in source.funnel] == [
        {"excluded": 3, "exact": 24},
        {"held_out": len(held_out)},
        {},
    ]
    assert (source.documents, source.splits) == (len(shards), {"validation": len(held_out)})
    assert source.tokens == sum(lengths) + len(shards)
    assert source.languages["de"] == 1 and sum(source.languages.values()) == 178
    assert (source.lengths.mean, source.lengths.median) == (
        statistics.mean(lengths),
        statistics.median_low(lengths),
    )
    for bucket in source.lengths.histogram:
        assert bucket["documents"] == sum(bucket["from"] <= length <= bucket["to"] for length in lengths)
    text = "".join(texts_of("c") + texts_of("c", split="-validation"))
    assert source.bytes_per_token == len(text.encode()) / (sum(lengths) + sum(map(len, held_out)))
    assert not source.is_bytes_per_token_estimate
    read = loader.stats()["sources"]
    assert [one.passes for one in card.sources] == [
        read[f"sources/{name}/packed"]["passes"] for name in "abc"
    ]
    assert (card.phases[1].start, card.phases[1].end) == (
        {"a": 0.75, "b": 0.25, "c": 0},
        {"a": 0, "b": 0.5, "c": 0.5},
    )
    assert source.folders[-1].fingerprint == run_json("inspect", "tok-out/sources/c/packed")["fingerprint"]
    assert card.versions["tok"] == [tok.__version__] and "pycld2" in card.versions
    assert run_json("report")["sources"][2]["bytes_per_token"] == source.bytes_per_token
    page, markdown = both_forms(card)
    assert dict(page.attributes)["points"] == "0.00,100.00 75.00,100.00 75.00,100.00 100.00,50.00 " + (
        "100.00,100.00 75.00,100.00 75.00,100.00 0.00,100.00"
    )
    for shown in (page, markdown):
        assert all(
            one in shown.text for one in ("one/test.jsonl", "exact duplicates", source.folders[0].content)
        )


def test_its_recipe_builds_the_same_data():
    project(
        "a",
        "b",
        "c",
        more=f'[source.b.shard]\ncompose = {{ text = "“{{text}}”\\n" }}\n[build]\nworkers = 1\n{PHASES}',
    )
    tok.build()
    recipe = tok.report().recipe
    assert "workers" not in recipe and tomllib.loads(recipe)["source"]["b"]["shard"]
    tok.build(write("again.toml", recipe), out="again")
    assert data_in("again") == data_in()


def test_it_holds_no_secret_no_absolute_path_and_no_document(tmp_path):
    write("private/a.jsonl", jsonl(TEXTS[:100] * 2))
    write("private/exam.txt", max(TEXTS[:100], key=len))
    write("private/mine.py", "def keep(record):\n    return record\n")
    tok.learn_vocab(TEXTS, 300, model="bpe", out="private/words")
    home = tmp_path / "private"
    source = f'input = "{home}/a.jsonl"\nexclude = "file://{home}/exam.txt"\napply = "{home}/mine.py:keep"\n'
    source += """where = 'text != "https://me:hunter2@host.example/?key=hunter2"'\n"""
    write("tok.toml", f'[source.a]\n{source}[vocab]\nextend = "{home}/words"\nadd = 5\n')
    tok.build(tmp_path / "tok.toml", out=tmp_path / "out")
    plan = write("plan.toml", f'[[phase]]\nrows = 2\nweights = {{ "{tmp_path}/out/sources/a/packed" = 1 }}\n')
    for path in (tmp_path / "out", plan, tmp_path / "out/vocab", *(tmp_path / "out/sources/a").iterdir()):
        card = tok.report(path)
        for form in (card.html(), card.markdown(), repr(card)):
            assert not any(secret in form for secret in ("hunter2", "private", tmp_path.name))
            assert not any(text[:30] in form for text in TEXTS[:100])
    assert all(TEXTS[1] in shown.text for shown in both_forms(tok.report("out", examples=True)))


def test_names_and_documents_stay_text():
    name = HOSTILE.replace("/", "") + "```.jsonl"
    lines = ["# Title", "- item", "1. item", "===", "    code", "```", "> quote", "<!-- x", "\x1b[31m"]
    write(name, jsonl([HOSTILE, "\n".join(lines), *TEXTS[:50]]))
    write(f"exams/{name}", jsonl(["the " * 20]))
    write("tok.toml", f'[source._a_]\ninput = {json.dumps(name)}\nexclude = "exams"\n[vocab]\nsize = 200\n')
    tok.build()
    for shown in both_forms(tok.report(examples=True)):
        assert set(shown.tags) <= OWN_TAGS and shown.tags["h1"] == 1 and shown.tags["pre"] <= 2
        assert shown.text.count(name) >= 3 and HOSTILE in shown.text and "_a_" in shown.text
        assert all(line.strip() in shown.text for line in lines[:-1]) and "\x1b" not in shown.text
        assert not {"src", "href"} & {name for name, _ in shown.attributes}


@pytest.mark.parametrize("name", ["", "vocab", "shards", "packed", "pairs", "pair-vocab", "tagged", "nli"])
def test_any_folder_has_a_card(built, name):
    card = tok.report(built / name, examples=True)
    assert card.vocabs and all(source.lengths and source.examples for source in card.sources)
    assert bool(card.sources) == ("vocab" not in name)
    assert {"shards", "packed-validation"} & {source.name for source in card.sources} <= {name}
    assert all("Recipe" in shown.text for shown in both_forms(card))


@pytest.mark.parametrize(
    "folder",
    STORED,
    ids=lambda path: "/".join(path.parts[-2:]),
)
def test_a_stored_folder_of_any_format_has_a_card(folder):
    assert "Data card" in tok.report(folder).markdown()


def test_a_file_of_another_tool_makes_no_folder_a_build(built):
    shutil.copytree(built / "packed", "project/packed")
    write("project/build.json", "[1]")
    assert [source.name for source in tok.report("project").sources] == ["packed"]
    run("verify", "project")
    project("a")
    with pytest.raises(tok.TokError, match=r"build\.json"):
        tok.build(out="project")


def test_rows_alone_still_give_their_funnel():
    project("a")
    tok.build()
    shutil.move("tok-out/sources/a/packed", "alone/rows")
    shutil.rmtree("tok-out")
    card = tok.report("alone/rows")
    assert [step["stage"] for step in card.sources[0].funnel] == ["clean", "shard", "pack"]
    assert card.sources[0].lengths is None and "Not all the folders" in card.markdown()


def test_a_large_source_is_sampled_evenly(monkeypatch):
    texts = sorted(TEXTS * 4, key=len)
    tok.shard(texts, tok.learn_vocab(TEXTS, 400, model="bpe"), out="shards", shard_size="30kB")
    lengths = list(map(len, tok.open("shards")))
    monkeypatch.setattr(sampling, "WINDOW_DOCUMENTS", 8)
    (source,) = tok.report("shards").sources
    assert source.lengths.is_estimate and source.lengths.mean == statistics.mean(lengths)
    assert source.lengths.median == pytest.approx(statistics.median(lengths), rel=0.1)
    for bucket in source.lengths.histogram:
        inside = sum(bucket["from"] <= length <= bucket["to"] for length in lengths)
        assert bucket["documents"] == pytest.approx(inside, abs=0.05 * len(texts))
    assert source.bytes_per_token == pytest.approx(len("".join(texts).encode()) / sum(lengths), rel=0.03)


def test_a_card_says_when_the_folders_are_not_as_the_recipe_has_them():
    project("a", "b")
    write("b.jsonl", "{oops")
    with pytest.raises(tok.TokError):
        tok.build()
    assert tok.report().doubts == [
        "The last build did not finish, so its folders may not follow from the recipe.",
        "a has no rows.",
        "b has no rows.",
    ]
    project("a")
    tok.build()
    assert tok.report().doubts == [] and tok.report("tok-out/sources/a").sources[0].name == "a"
    write("a.jsonl", jsonl(TEXTS[:9]))
    assert "a is stale" in tok.report().markdown()
    tok.pack("tok-out/sources/a/shards", 16, out="tok-out/sources/a/packed", force=True)
    assert "a was changed after the build" in tok.report().markdown()
    write("tok-out/plan.toml", '[[phase]]\nrows = 5\nweights = "sources/a/packed"\n')
    assert "The plan was changed after the build" in tok.report().markdown()
    with pytest.raises(tok.TokError, match="is the file of a build"):
        tok.report("tok.toml")


def test_only_its_own_unedited_card_is_replaced(built):
    for name, start in (("card.HTML", "<!doctype html>"), ("README.md", "# Data card")):
        for _ in range(2):
            run("report", built / "packed", "-o", name)
        text = Path(name).read_text()
        assert text.startswith(start)
        write(name, f"Mine.\n{text}")
        assert "--force" in run("report", built / "packed", "-o", name, status=1).stderr
        run("report", built / "packed", "-o", name, "--force")
        assert Path(name).read_text() == text
    assert text.startswith(run("report", built / "packed").stdout)
    assert run("report", built / "packed", "--html").stdout.startswith("<!doctype")
    assert "names no format" in run("report", built / "packed", "-o", "card.pdf", status=2).stderr
