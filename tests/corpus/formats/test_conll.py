"""CoNLL files are written here from known sentences, in the ways that data sets are, and must read as those."""

import gzip
import json
import random
import zipfile
from pathlib import Path

import msgspec
import pytest

import tok
from helpers.reading import pipe, read_aloud, refusal
from helpers.support import contents, ids_in, jsonl, read, use_blocks_of, wordpiece, write
from tok.tokens.shards.manifest import ShardsManifest

WORDS = [
    "the",
    "sailor",
    "Zoë",
    "中文",
    "#",
    "#tag",
    '"',
    ",",
    "O",
    "I",
    "1",
    "3-4",
    "5.1",
    "_",
    "a\u00a0b",
    "word",
]
VOCAB = wordpiece(["the", "sail", "##or", "zoe", "#", "tag", '"', ",", "o", "i", "1", "3", "4", "5", "word"])
CONLL_2003 = "-DOCSTART- -X- -X- O\n\nEU NNP B-NP B-ORG\nrejects VBZ B-VP O\n\nPeter NNP B-NP B-PER\n"
CONLL_U = (
    "# sent_id = 1\n# text = du New York\n"
    "1-2\tdu\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\tde\tde\tADP\t_\t_\t3\tcase\t_\t_\n"
    "2\tle\tle\tDET\t_\tGender=Masc\t3\tdet\t_\t_\n"
    "2.1\test\têtre\tAUX\t_\t_\t_\t_\t3:cop\t_\n"
    "3\tNew York\tNew York\tPROPN\t_\t_\t0\troot\t_\tSpaceAfter=No\n\n"
    "1\t#\t#\tSYM\t_\t_\t0\troot\t_\t_\n\n"
)
# The text before each sentence, the line of each word, and the fields that it has besides `tokens`.
KINDS = {
    "2003": ("", "{word} {pos} {chunk} {ner}", {"pos_tags": "pos", "chunk_tags": "chunk", "ner_tags": "ner"}),
    "2003 in German": (
        "",
        "{word} {word} {pos} {chunk} {ner}",
        {"lemmas": "word", "pos_tags": "pos", "ner_tags": "ner"},
    ),
    "2003 from a tool": ("", "{word} -X- O {ner}", {"ner_tags": "ner", "tags": "ner"}),
    "2002": ("-DOCSTART- -DOCSTART- O\n", "{word} {pos} {ner}", {"pos_tags": "pos", "ner_tags": "ner"}),
    "2000": ("", "{word} {pos} {chunk}", {"pos_tags": "pos", "chunk_tags": "chunk"}),
    "WNUT": ("", "{word}\t{ner}", {"ner_tags": "ner", "tags": "ner", "2": "ner"}),
    "spaces": ("", "  {word}   {ner} ", {"ner_tags": "ner"}),
    "aligned": ("", "{word}{tabs}{ner}\t", {"ner_tags": "ner"}),
    "spaces and a tab": ("", "{word} {pos}\t{ner}", {"pos_tags": "pos", "ner_tags": "ner"}),
    "parts of speech": ("# sent_id = 7\n", "{word}\t{pos}", {"pos_tags": "pos", "tags": "pos"}),
    "Few-NERD": ("", "{word}\t{plain}", {"ner_tags": "plain"}),
    "numbers": ("", "{word} {number}", {"tags": "number", "ner_tags": "number"}),
    "MIT": ("", "{ner}\t{word}", {"ner_tags": "ner", "1": "ner"}),
    "MultiCoNER": ("# id 5a\tdomain=en\n", "{word} _ _ {ner}", {"ner_tags": "ner"}),
    "GermEval": (
        "#\thttp://a.de\t[2009]\n",
        "{n}\t{word}\t{ner}\t{inner}",
        {"ner_tags": "ner", "nested_ner_tags": "inner"},
    ),
    "MultiNERD": ("", "{index}\t{word}\t{ner}{links}", {"ner_tags": "ner", "tags": "ner"}),
    "Universal NER": ("# text = a\tb\n", "{n}\t{word}\t{ner}\t-\t-", {"ner_tags": "ner", "tags": "ner"}),
    "CoNLL-U": (
        "# newpar\n",
        "{n}\t{word}\t_\t{pos}\t_\t_\t0\t{plain}\t_\t_",
        {"upos": "pos", "deprel": "plain"},
    ),
}


def sentences(count, seed=0):
    choose = random.Random(seed).choice

    def word_at(index):
        ner = choose(["O", "O", "O", "B-PER", "I-LOC"])
        return {
            "word": choose(WORDS),
            "pos": choose(["NN", "VBZ", "#", "."]),
            "chunk": choose(["B-NP", "I-NP", "B-VP", "O"]),
            "ner": ner,
            "inner": choose(["O", "O", ner]),
            "plain": ner[2:].lower() or "O",
            "number": str(len(ner)),
            "index": index,
            "n": index + 1,
            "tabs": choose(["\t", "\t\t"]),
            "links": "" if ner == "O" else "\tbn:1\tQ5\tA sailor.",
        }

    return [[word_at(index) for index in range(choose([1, 3, 8]))] for _ in range(count)]


def conll(data, kind="2003", between="\n"):
    before, line, _ = KINDS[kind]
    return between.join(before + "".join(line.format(**word) + "\n" for word in words) for words in data)


def joined(data, *keys):
    return [tuple(" ".join(word[key] for word in words) for key in keys) for words in data]


@pytest.mark.parametrize("kind", KINDS)
def test_the_files_of_well_known_data_sets(kind):
    data, fields = sentences(60), KINDS[kind][2]
    found = read(write("a.conll", conll(data, kind)), field=["text", "tokens", *fields])
    assert found == joined(data, "word", "word", *fields.values())


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("between", ["\n", "\t\n", "\n \n\n"])
def test_line_ends_marks_and_blank_lines(ending, between, monkeypatch):
    use_blocks_of(monkeypatch, 100)
    data = sentences(12)
    text = f"\ufeff{between}{conll(data, 'WNUT', between)}".rstrip().replace("\n", ending)
    assert read(write("a.IOB2", text), field=["tokens", "ner_tags"]) == joined(data, "word", "ner")


def test_compression_archives_pipes_and_encodings():
    texts = ["EU rejects", "Peter"]
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.bio", CONLL_2003)
    assert read("a.zip") == read(write("a.conll.gz", gzip.compress(CONLL_2003.encode()))) == texts
    assert (
        read(pipe(CONLL_2003), format="conll")
        == read(write("eng.testa", CONLL_2003), format="conll")
        == texts
    )
    latin = write("ned.conll", "a N O\n\nb N O\nZoë N B-PER\n".encode("latin-1"))
    assert "ned.conll:4: the text is not valid UTF-8" in refusal(latin)
    assert read(latin, encoding="latin-1") == ["a", "b Zoë"]
    assert (
        read(write("blank.conll", "\n \n")) == read(write("marks.conll", "-DOCSTART- O\n\n# a = b\n")) == []
    )


def test_what_is_inferred_is_said_once():
    _, said = read_aloud(write("a.conll", CONLL_2003), write("b.conll", CONLL_2003))
    assert said == (
        "a.conll: read as CoNLL, with spaces between the columns: 1 tokens, 2 pos_tags, 3 chunk_tags, 4 ner_tags"
    )


@pytest.mark.filterwarnings("ignore:.*unknown")
def test_what_is_no_word_is_accounted_for():
    path = write("a.conllu", CONLL_U)
    assert read(path, field=["text", "upos"]) == [("de le New York", "ADP DET PROPN"), ("#", "SYM")]
    changed = {"uncommented": 1, "multiword": 1}
    assert tok.shard(path, VOCAB, out="u").account["changed"] == changed
    assert tok.shard(path, VOCAB, out="last", split="train[1:]").account["changed"] == {}
    assert tok.clean(path, out="clean").account["changed"] == changed
    unread = tok.shard(write("a.conll", CONLL_2003), VOCAB, out="a").account["unread"]
    assert unread == ["-DOCSTART- lines", "chunk_tags", "ner_tags", "pos_tags"]
    ragged = write("b.conll", "# title\n\n" + conll(sentences(9), "MultiNERD"))
    assert tok.shard(ragged, VOCAB, out="b").account["unread"] == [
        "columns after 3",
        "comments between sentences",
        "ner_tags",
    ]


def test_a_comment_that_has_the_width_of_a_word_is_told_from_one():
    assert read(write("a.conll", "# text = I\n# # I-NP O\nI PRP B-NP O\n")) == ["# I"]
    assert read(write("b.conll", "a\tO\n" * 20 + "b\tperson\n\n#\tperson\n"))[1] == "#"


def test_a_header_names_the_columns():
    body = "EU\tB-ORG\nword\tO\n\n"
    twice = write("a.conll", f"Word\tLabel\n{body}" * 2)
    assert read(twice, field=["tokens", "label", "ner_tags"]) == [("EU word", "B-ORG O", "B-ORG O")] * 2
    assert read(twice, header=False) == ["Word EU word"] * 2
    assert (
        read(write("b.conll", "word\tO\ntag\tO\n"))
        == read(write("c.conll", "word POS\ntag POS\n".replace("POS", "NN")))
        == ["word tag"]
    )
    assert read(write("d.conll", "pos token\nNN sail\n"), field=["text", "pos"]) == [("sail", "NN")]
    assert read(write("e.conllup", "# global.columns = ID FORM MWE\n1\tsail\t*\n"), field="mwe") == ["*"]
    assert read(write("f.conll", f"Wort\tNER\n{body}")) == ["EU word"]
    assert "first line may be a header, since 'Klasse'" in refusal(write("g.conll", f"Wort\tKlasse\n{body}"))


def test_what_is_ambiguous_is_refused_with_a_way_out():
    two = write("a.conll", "EU B-ORG B-LOC\nrejects O O\n")
    for name in ("ner_tags", "tags"):
        assert "its columns are 'tokens', 'column_2', 'column_3'" in refusal(two, field=name)
    assert read(two, field="3") == ["B-LOC O"]
    for lines in ("7 EU B-ORG\n7 rejects O\n7 it O\n", "doc 0 EU B-ORG\ndoc 1 rejects O\ndoc 2 it O\n"):
        placed, width = write("b.conll", lines), lines.count(" ") // 3
        assert "cannot tell which column has the words" in refusal(placed)
        assert read(placed, field=[str(width), str(width + 1)]) == [("EU rejects it", "B-ORG O O")]
    commas = write("e.conll", "EU,B-ORG\nrejects,O\n")
    assert "--delimiter" in refusal(commas)
    assert read(commas, delimiter=",") == ["EU rejects"]
    assert "without quotes" in refusal(write("f.conll", '"EU"\t"B-ORG"\n'))
    assert "--format jsonl" in refusal(write("c.conll", jsonl(["a"])))
    with pytest.warns(match="no blank line"):
        read(write("d.conll", "sailor O\n" * 8000))


@pytest.mark.parametrize("line", ["New York B-LOC", "lost", "#lost", "# NN O"])
def test_a_line_of_another_width_is_a_bad_record(line):
    path = write("a.conll", f"a O\nb O\n\n{line}\nc O\n\nd O\n{line}\n\ne O\n")
    cause = f"the line has {len(line.split())} column{'s' * (' ' in line)}, where the file has 2: {line!r}"
    assert f"a.conll:4: {cause}" in refusal(path)
    assert f"a.conll:8: {cause}" in refusal(path, split="train[2:]")
    with pytest.warns(match="skipped|bad"):
        assert (
            read(path, on_error="skip") == read(path, on_error="skip", compose="text={text}") == ["a b", "e"]
        )


@pytest.mark.filterwarnings("ignore:.*unknown")
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_large_file_is_divided_at_the_ends_of_sentences(ending, monkeypatch):
    use_blocks_of(monkeypatch, 300)
    data = sentences(150)
    text = conll(data, "MultiCoNER", "\n\n").replace("\n", ending)
    for workers in (1, 2):
        made = tok.shard(write("a.conll", text), VOCAB, out=f"by-{workers}", shard_size=1500, workers=workers)
    assert made.shards > 5
    assert contents("by-1") == contents("by-2")
    assert ids_in("by-1") == VOCAB.encode([words for (words,) in joined(data, "word")])
    with pytest.raises(tok.TokError, match=f"b.conll:{len(text.splitlines()) + 1}: the line has 1 column"):
        tok.shard(write("b.conll", f"{text}lost"), VOCAB, out="bad", shard_size=1500)


def test_the_limit_on_a_document():
    path = write("a.conll", "a O\n\n" + "sailor O\n" * 300)
    assert "a.conll:3: a document is larger than the limit" in refusal(path, max_document_size="1kB")


def test_conditions_templates_and_cleaning_see_whole_sentences():
    path = write("a.conll", CONLL_2003 * 2)
    assert read(path, where="ner_tags.0 == B-PER") == read(path, where="text == Peter") == ["Peter"] * 2
    assert read(path, compose="text={tokens.0}/{pos_tags.0}") == ["EU/NNP", "Peter/NNP"] * 2
    tok.clean(path, out="clean")
    (cleaned,) = Path("clean").glob("*.jsonl")
    assert [json.loads(line) for line in cleaned.read_text().splitlines()][1:] == [
        {
            "tokens": ["Peter"],
            "pos_tags": ["NNP"],
            "chunk_tags": ["B-NP"],
            "ner_tags": ["B-PER"],
            "text": "Peter",
        }
    ]


def stored(folder):
    """Return the bytes of a folder's arrays but for the lines, and the numbering of its tags."""
    shards = msgspec.json.decode(Path(folder, "manifest.json").read_bytes(), type=ShardsManifest).shards
    files = [file for shard in shards for file in shard.files if file.role != "lines"]
    return [Path(folder, file.name).read_bytes() for file in files], list(tok.open(folder).labels.values())


@pytest.mark.filterwarnings("ignore:.*unknown")
@pytest.mark.parametrize(
    ("name", "kind", "tags"),
    [
        ("a.conll", "2003", "ner_tags"),
        ("a.txt", "WNUT", "tags"),
        ("a.tsv", "GermEval", "3"),
        ("-", "2002", "ner_tags"),
    ],
)
def test_tags_are_sharded_as_those_of_json_lines(name, kind, tags):
    data = sentences(40)
    records = [
        {"tokens": [word["word"] for word in words], "ner": [word["ner"] for word in words]} for words in data
    ]
    tok.shard(write("a.jsonl", jsonl(records)), VOCAB, out="json", tags="ner", holdout=0.2)
    corpus = pipe(conll(data, kind)) if name == "-" else write(name, conll(data, kind))
    tok.shard(corpus, VOCAB, out="conll", tags=tags, holdout=0.2)
    assert stored("conll") == stored("json")
    assert stored("conll-validation") == stored("json-validation")


def test_tags_that_cannot_be_meant_are_refused():
    def refused(name, text, tags):
        with pytest.raises(tok.TokError) as caught:
            tok.shard(write(name, text), VOCAB, out="shards", tags=tags)
        return str(caught.value)

    assert "names the words of a.conllu" in refused("a.conllu", CONLL_U, "2")
    assert "'upos', 'xpos'" in refused("a.conllu", CONLL_U, "ner_tags")
    assert "format='conll'" in refused("a.tsv", "tokens\tner_tags\nEU rejects\tB-ORG O\n", "ner_tags")
    assert "b.conll:3: item 2 of '2' is empty" in refused("b.conll", "a\tNN\tO\n\nb\tNN\tO\nc d\t\tO\n", "2")
