"""Lists of words and their tags: the ids of `tokenizers`, from every format, and what the other commands make of them."""

import csv
import json
import random
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from tokenizers import Tokenizer

import tok
from helpers.families import FAMILIES, byte_level, nasty_texts, random_vocabulary, sequence
from helpers.support import contents, ids_in, jsonl, read, run, use_blocks_of, wordpiece, write
from tok.base.progress import Reporter
from tok.reports.inspection.folders import inspect
from tok.reports.inspection.tracing import inspect_document
from tok.reports.verification import verify
from tok.tokens.shards.audit import array_problems
from tok.tokens.shards.reader import ShardReader

VOCAB = wordpiece(["the", "cat", "sat", "##s", "it", "'", "s", '"', ","])
NAMES = ["O", "B-PER", "I-PER", "B-LOC"]
GOOD = {"tokens": ["the", "cats"], "tags": ["O", "B-PER"]}


def sentences(count, tags=NAMES, seed=0):
    rng, words = random.Random(seed), ["the", "Cats", "sat", "it's", '"', ",", "é\\", "the cat", ""]
    lengths = [rng.randrange(7) for _ in range(count)]
    return [
        {"id": index, "tokens": rng.choices(words, k=length), "tags": rng.choices(tags, k=length)}
        for index, length in enumerate(lengths)
    ]


def stored(folder):
    """Return each document's ids, its tokens' words and its words' tags, as they were given."""
    shards = tok.open(folder)
    names = shards.labels.get("tags")
    return [
        (
            shards[index].tolist(),
            shards.word_ids(index).tolist(),
            [names[tag] if names and tag >= 0 else tag for tag in shards.tags(index).tolist()],
        )
        for index in range(len(shards))
    ]


def judged(tokenizer, lists):
    encodings = tokenizer.encode_batch(lists, is_pretokenized=True, add_special_tokens=False)
    return [(encoding.ids, encoding.word_ids) for encoding in encodings]


def expected(records):
    by_judge = judged(Tokenizer.from_str(VOCAB.source.decode()), [record["tokens"] for record in records])
    return [(*found, record["tags"]) for found, record in zip(by_judge, records, strict=True)]


def words_in(folder):
    shards = tok.open(folder)
    return [(shards[index].tolist(), shards.word_ids(index).tolist()) for index in range(len(shards))]


@pytest.mark.parametrize("family", FAMILIES)
def test_ids_and_word_numbers_are_those_of_tokenizers(family):
    rng = random.Random(family)
    source = random_vocabulary(family, rng, nasty_texts(rng, 60))
    lists = [nasty_texts(rng, rng.randrange(6), longest=5) for _ in range(60)]
    vocab = tok.Vocab(source, {}, parse_special=True)
    result = tok.shard([{"tokens": words} for words in lists], vocab, words=True, out="s")
    whole = json.loads(source)
    if family in ("gpt2", "pythia"):
        whole["pre_tokenizer"]["add_prefix_space"] = True
    elif family == "smollm2":  # one space before each word, and none before each digit
        space = {"type": "Metaspace", "replacement": " ", "prepend_scheme": "always", "split": False}
        whole["pre_tokenizer"]["pretokenizers"].insert(0, space)
    assert words_in("s") == judged(Tokenizer.from_str(json.dumps(whole)), lists)
    assert result.engine == "native"


@pytest.mark.parametrize("normalizer", [None, {"type": "Lowercase"}])
def test_the_prefix_space_can_be_chosen_on_either_engine(normalizer):
    rng = random.Random(1)
    whole = json.loads(random_vocabulary("gpt2", rng, nasty_texts(rng, 60))) | {"normalizer": normalizer}
    vocab = tok.Vocab(json.dumps(whole).encode(), {}, parse_special=True)
    lists = [nasty_texts(rng, 5, longest=5) for _ in range(40)]
    for prefix in (True, False):
        records = [{"tokens": words} for words in lists]
        result = tok.shard(records, vocab, words=True, prefix_space=prefix, out=str(prefix))
        judge = whole | {"pre_tokenizer": sequence("pretokenizers", byte_level(True, prefix))}
        assert words_in(str(prefix)) == judged(Tokenizer.from_str(json.dumps(judge)), lists)
        assert result.engine == ("tokenizers" if normalizer else "native")
        stored = Tokenizer.from_str(tok.load_vocab(str(prefix)).source.decode())
        assert words_in(str(prefix)) == judged(stored, lists)
    with pytest.raises(tok.TokError, match="another vocabulary"):
        tok.shard(records, vocab, words=True, out="False")


@pytest.mark.parametrize("family", ["llama3", "gemma bpe"])
def test_a_family_that_takes_no_prefix_space_can_be_given_one(family):
    rng = random.Random(family)
    whole = json.loads(random_vocabulary(family, rng, nasty_texts(rng, 60)))
    source = json.dumps(whole | {"added_tokens": []}).encode()
    words = ["the", "New York", "1234"]
    result = tok.shard([{"tokens": words}], tok.Vocab(source, {}), words=True, prefix_space=True, out="s")
    assert words_in("s") == judged(Tokenizer.from_str(source.decode()), [[f" {word}" for word in words]])
    assert words_in("s") == judged(Tokenizer.from_str(tok.load_vocab("s").source.decode()), [words])
    assert result.engine == "native"


def test_runs_on_parts_of_a_corpus_number_its_tags_alike():
    write("c/train.jsonl", jsonl({"tokens": ["a"], "tags": [tag]} for tag in ("O", "B-LOC")))
    write("c/validation.jsonl", jsonl([{"tokens": ["a", "a"], "tags": ["O", "B-PER"]}]))
    write("c/test.csv", "tokens\n\"['a']\"\n")
    for out, split in enumerate(("train[:1]", "train", "validation")):
        tok.shard("c", VOCAB, field="tokens", tags="tags", split=split, out=str(out))
        rows = tok.Dataset(str(out), tok.Documents(4))
        assert (rows.labels, rows[0]["labels"][1]) == ({"tags": ["B-LOC", "B-PER", "O"]}, 2)


def test_a_word_that_spells_a_special_token_stays_text():
    with pytest.warns(UserWarning, match="special token|unknown"):
        tok.shard([{"tokens": ["[SEP]"], "tags": [1]}], VOCAB, tags="tags", out="s")
    assert ids_in("s") == [[VOCAB.unk_id] * 3]


def as_csv(name, records, spell):
    with open(name, "w", newline="") as file:
        rows = ([one["id"], spell(one["tokens"]), spell(one["tags"])] for one in records)
        csv.writer(file).writerows([["id", "tokens", "tags"], *rows])
    return name


def as_parquet(name, table):
    pyarrow.parquet.write_table(table, name, row_group_size=70)
    return name


def as_arrow(name, table):
    with pyarrow.ipc.new_stream(name, table.schema) as writer:
        writer.write_table(table, 70)
    return name


def as_large(table):
    words = table["tokens"].cast(pyarrow.large_list(pyarrow.large_string()))
    return table.set_column(1, "tokens", words)


FORMS = {
    "jsonl": lambda records: write("c.jsonl", jsonl(records)),
    "json": lambda records: write("c.json", json.dumps(records)),
    "blank lines": lambda records: write("c.jsonl", "\n" * 3000 + jsonl(records)),
    "csv of json": lambda records: as_csv("c.csv", records, json.dumps),
    "csv of python": lambda records: as_csv("c.csv", records, repr),
    "csv of numpy": lambda records: as_csv("c.csv", records, lambda items: str(np.array(items))),
    "parquet": lambda records: as_parquet("c.parquet", pyarrow.Table.from_pylist(records)),
    "arrow": lambda records: as_arrow("c.arrow", as_large(pyarrow.Table.from_pylist(records))),
    "sliced table": lambda records: pyarrow.Table.from_pylist(sentences(5, records[-1]["tags"]) + records)[
        5:
    ],
    "spelled table": lambda records: pyarrow.Table.from_pylist(
        [one | {"tokens": repr(one["tokens"]), "tags": repr(one["tags"])} for one in records]
    ),
    "arrays": lambda records: iter(
        [one | {"tokens": tuple(one["tokens"]), "tags": np.array(one["tags"])} for one in records]
    ),
}


@pytest.mark.filterwarnings("ignore:.*unknown")
@pytest.mark.parametrize(
    ("form", "tags"),
    [
        *((form, NAMES) for form in FORMS),
        *((form, [0, 3, 40_000, -100]) for form in ("jsonl", "csv of numpy", "parquet", "arrays")),
        ("sliced table", [0, 3, -100]),
    ],
)
def test_every_format_gives_the_same_words_and_tags(form, tags, monkeypatch):
    use_blocks_of(monkeypatch, 2000)
    records = [*sentences(150, tags), {"id": 150, "tokens": ["the"], "tags": tags[:1]}]
    result = tok.shard(FORMS[form](records), VOCAB, tags="tags", out="s", where="id != 7")
    del records[7]
    assert stored("s") == expected(records)
    assert result.account["changed"] == {"lost_words": sum("" in record["tokens"] for record in records)}
    assert result.fields == ["tokens"] and not verify(Path("s"), 1, Reporter())["damaged"]


@pytest.mark.filterwarnings("ignore:.*unknown")
def test_splits_holdouts_parts_and_reruns_share_one_numbering():
    train, test = sentences(200, [*NAMES, -100]), sentences(20, ["O", "B-NEW"])
    write("c/train.jsonl", jsonl(train)), write("c/test.jsonl", jsonl(test))
    options = {"tags": "tags", "keep": "id", "holdout": 0.2, "shard_size": "4kB"}
    tok.shard("c", VOCAB, out="s", **options)
    assert stored("s-test") == expected(test)
    for folder in ("s", "s-validation"):
        reader = ShardReader(folder)
        assert stored(folder) == expected([train[reader.kept_with(at)["id"]] for at in range(len(reader))])
        assert reader.labels == tok.open("s-test").labels == {"tags": sorted([*NAMES, "B-NEW"])}
    assert len(tok.open("s")) + len(tok.open("s-validation")) == 200
    for part in ("0/2", "1/2"):
        tok.shard("c", VOCAB, out="p", part=part, workers=1, **options)
    again = tok.shard("c", VOCAB, out="p", **options)
    assert again.shards_reused == again.shards > 1 and contents("p") == contents("s")


def test_the_tags_of_a_batch_follow_a_new_numbering():
    records = [GOOD, {"tokens": ["sat"], "tags": [-100]}, {"tokens": [], "tags": []}]
    tok.shard(records, VOCAB, tags="tags", out="s")
    reader, words = ShardReader("s"), np.array([[0, 0, 0], [0, 1, 1]], np.uint32)
    assert reader.word_tags(0, np.array([1, 0]), words).tolist() == [[-100] * 3, [1, 0, 0]]
    reader.renumber(reader.tags, NAMES, {"O": 0, "B-PER": 1})
    assert reader.word_tags(0, np.array([2, 0]), words)[1].tolist() == [0, 1, 1]


BAD = {
    "'tokens' has 2 words, but 'tags' has 1 tag": {"tags": ["O"]},
    "word 2 of 'tokens' is null, not a string": {"tokens": ["the", None]},
    "item 1 of 'tags' is null": {"tags": [None, "O"]},
    "item 2 of 'tags' is empty": {"tags": ["O", " "]},
    "the field 'tokens' is null, not a list of words": {"tokens": None},
    "the field 'tags' is null, not a list of tags": {"tags": None},
}
BAD_ONLY_IN_JSON = {
    "the field 'tokens' is the text 'the cat', not a list of words": {"tokens": "the cat"},
    "the field 'tags' is a number, not a list of tags": {"tokens": ["the"], "tags": 1},
    "word 1 of 'tokens' is a number": {"tokens": [1999, "the"]},
    "item 1 of 'tags' is a list": {"tags": [["O"], "O"]},
    "the field 'tokens' holds a lone surrogate": {"tokens": ["\ud800", "the"]},
    "the field 'tags' is the text \"['O' ... 'O']\"": {"tags": "['O' ... 'O']"},
}


@pytest.mark.parametrize("cause", [*BAD, *BAD_ONLY_IN_JSON])
def test_a_bad_record_is_named_or_skipped(cause):
    records = [GOOD, GOOD | (BAD | BAD_ONLY_IN_JSON)[cause], GOOD]
    for form in ("jsonl", "parquet") if cause in BAD else ("jsonl",):
        path = FORMS[form](records)
        with pytest.raises(tok.TokError) as caught:
            tok.shard(path, VOCAB, tags="tags", out=form)
        assert f"{path}:2: {cause}" in str(caught.value)
        with pytest.warns(UserWarning):
            assert tok.shard(path, VOCAB, tags="tags", out=form, on_error="skip").skipped == 1
        assert stored(form) == expected([GOOD, GOOD])


def test_what_cannot_be_tags_is_refused():
    numbers = GOOD | {"tags": [0, 1]}
    for out, (corpus, test, cause) in enumerate(
        [
            ([GOOD, numbers], None, "hold names, and also numbers"),
            ([GOOD], [numbers], "hold names, and also numbers"),
            ([GOOD | {"tags": [0, 0.5]}], None, "a tag is a whole number or a name"),
            ([GOOD | {"words": []}], None, "cannot tell which field"),
        ]
    ):
        with pytest.raises(tok.TokError, match=cause):
            tok.shard(corpus, VOCAB, tags="tags", test=test, out=str(out))


def test_words_that_are_not_asked_for_point_to_the_flags():
    for form in ("jsonl", "parquet"):
        for field in ("tokens", None):
            with pytest.raises(tok.TokError, match=r"list of words.*tags"):
                tok.shard(FORMS[form]([GOOD]), VOCAB, field=field, out="s")
    with pytest.warns(UserWarning, match="brackets and all|unknown"):
        tok.shard(FORMS["csv of python"]([GOOD | {"id": 0}]), VOCAB, field="tokens", out="s")


def test_the_commands_show_export_and_pack_tagged_words():
    VOCAB.save("v")
    write("c.jsonl", jsonl([{"words": ["the", "cats", ""], "tags": ["O", "B-PER", "O"]}] * 2))
    said = run("shard", "c.jsonl", "--tags", "tags", "--vocab", "v", "-o", "s").stderr
    assert "Field: 'words'" in said and "tok.Documents(128)" in said
    assert inspect(Path("s"), Reporter())["command"].endswith("--field words --tags tags")
    words = [tuple(word.values()) for word in inspect_document(Path("s"), 1, Reporter())["words"]]
    assert words == [("the", 1, "O"), ("cats", 2, "B-PER"), ("", 0, "O")]
    assert tok.export("s", to="parquet", out="e")["labels"] == {"tags": ["B-PER", "O"]}
    assert pyarrow.parquet.read_table("e").to_pylist() == 2 * [
        {"input_ids": [2, 5, 6, 8, 3], "labels": [-100, 1, 0, -100, -100], "word_ids": [-1, 0, 1, 1, -1]}
    ]
    assert tok.pack("s", 16, out="p").account["unread"] == ["tags"]
    assert json.loads(Path("p/manifest.json").read_text())["tok_format"] == 1


def test_verify_finds_lists_that_do_not_fit_their_words():
    tok.shard([GOOD, GOOD], VOCAB, tags="tags", out="s")
    for role, at, value, problem in (
        ("words", 0, 2, "a word that has no tag"),
        ("column0.offsets", 1, 9, "do not rise"),
    ):
        array = np.load(next(Path("s").glob(f"*.{role}.npy")), mmap_mode="r+")
        array[at] = value
        array.flush()
        assert any(problem in str(one) for one in array_problems(ShardReader("s"), 0))


def test_other_commands_read_words_as_the_text_that_they_make():
    records = [GOOD, {"tokens": ["it", "sat"], "tags": ["O", "O"]}, GOOD]
    path = write("c.jsonl", jsonl(records))
    assert read(path, words=True, keep=["tags"]) == [tuple(record.values()) for record in records]
    tok.clean(path, words=True, out="clean")
    tok.shard("clean", VOCAB, tags="tags", out="s")
    assert stored("s") == expected(records[:2])
    from_text = tok.learn_vocab(["the cats", "it sat", "the cats"], 20)
    assert tok.learn_vocab(path, 20, words=True).pieces == from_text.pieces


def test_excluded_words_count_as_the_text_that_they_make():
    long = {"tokens": ["the", "cat", "that", "it", "saw", "sat", "by", "the", "door", "all", "day"]}
    test = write("items.jsonl", jsonl([long]))
    result = tok.clean(
        write("c.jsonl", jsonl([GOOD, long, {"tokens": ["it"]}])), words=True, exclude=test, out="c"
    )
    assert result.account["left_out"] == {"excluded": 1}
