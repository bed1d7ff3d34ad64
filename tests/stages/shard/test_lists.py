"""Kept columns of lists, which become rows, and the names that a corpus declares for a column's numbers."""

import json
import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

import tok
from helpers.support import jsonl, wordpiece, write
from tok.corpus.spelled_lists import spelled_list
from tok.tokens.shards.reader import ShardReader

VOCAB = wordpiece(["the"])
NAMES = ["pos", "neg", "unused"]


def records(values):
    return [{"text": "the", "label": value} for value in values]


def rows_of(folder):
    reader = ShardReader(folder)
    counts = enumerate(np.diff(reader.starts))
    return [row for shard, count in counts for row in reader.column(shard, 0, np.arange(count)).tolist()]


def declaring(name, values, names=NAMES, spell=lambda feature: feature):
    """Write a Parquet file as `datasets` does."""
    features = {"label": spell({"names": names, "_type": "ClassLabel"})}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    Path(name).parent.mkdir(exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records(values), metadata=metadata), name)
    return name


CASES = {
    "names": ([["b", "a"], []], [["c", "c"]], [[1, 1, 0], [0, 0, 0], [0, 0, 1]]),
    "numbers": ([[1], [0, 1]], [[3, -100]], [[0, 1, 0, 0], [1, 1, 0, 0], [0, 0, 0, 1]]),
    "numbers, two each": ([[0, 1], [2, 1]], [[0, 2]], [[1, 1, 0], [0, 1, 1], [1, 0, 1]]),
    "numbers, one each": ([[0], [1]], [[1]], [[1, 0], [0, 1], [0, 1]]),
    "ones and zeros": ([[0, 1, 1], [0, 0, 0]], [[1, 0, 0]], None),
    "one of two": ([[0, 1], [1, 0]], [[1, 0]], None),
    "truths": ([[True, False]], [[False, False]], None),
    "floats": ([[0.5, 2.0], [0.0, 1.0]], [[1, 3]], None),
    "ratings": ([[3, 3, 5]], [[1, 2, 4]], None),
    "a split of single values": ([["a", "b"]], ["b"], [[1, 1], [0, 1]]),
    "a split of empty lists": ([["a"]], [[]], [[1], [0]]),
}


@pytest.mark.parametrize("case", CASES)
def test_lists_become_rows_of_one_width_in_all_splits(case):
    train, test, rows = CASES[case]
    forms = {
        "jsonl": lambda split, values: write(f"{split}.jsonl", jsonl(records(values))),
        "csv": lambda split, values: write(
            f"{split}.csv", "text,label\n" + "".join(f'the,"{v}"\n' for v in values)
        ),
        "table": lambda split, values: pyarrow.Table.from_pylist(records(values)),
    }
    if case not in ("names", "floats", "truths"):
        del forms["csv"]
    for out, make in forms.items():
        tok.shard(make("train", train), VOCAB, test=make("test", test), keep="label", out=out)
        assert rows_of(out) + rows_of(f"{out}-test") == (rows or train + test)
        assert json.loads(Path(f"{out}-test/manifest.json").read_text())["tok_format"] == 5


def test_a_single_value_among_lists_is_a_list_of_one():
    tok.shard(write("c.jsonl", jsonl(records(["b", ["a", "b"]]))), VOCAB, keep="label", out="s")
    assert rows_of("s") == [[0, 1], [1, 1]]
    tok.export("s", to="parquet", out="e")
    assert pyarrow.parquet.read_table("e")["label"].to_pylist() == rows_of("s")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([[0, 1, 1], [0, 0]], "rows of ones and zeros, but they have from 2 to 3 items"),
        ([[0.5], [0.1, 0.2]], "rows of floats"),
        ([["a"], [1]], "names, and also numbers"),
        ([[2**40], []], "Number the labels from 0"),
        ([[["a"]]], "item 1 of 'label' is a list"),
        ([[{}]], "item 1 of 'label' is an object"),
    ],
)
def test_lists_that_are_neither_labels_nor_rows_are_refused(values, cause):
    with pytest.raises(tok.TokError, match=cause):
        tok.shard(write("c.jsonl", jsonl(records(values))), VOCAB, keep="label", out="s")


def test_a_split_that_is_made_alone_does_not_narrow_its_rows():
    write("c/train.jsonl", jsonl(records([[0], []]))), write("c/test.jsonl", jsonl(records([[4]])))
    tok.shard("c", VOCAB, keep="label", out="s")
    with pytest.raises(tok.TokError, match="would change the rows"):
        tok.shard("c", VOCAB, keep="label", out="s", split="train")


def test_only_the_cells_of_a_table_spell_lists():
    write("c.csv", "title,topics,answer\nthe,\"['a', 'b']\",\"[2, 5]\"\nthe,[],x\nthe,['b'],y\n")
    tok.shard(
        "c.csv", VOCAB, compose=["text={title} the", "label={topics}"], keep=["label", "answer"], out="s"
    )
    assert rows_of("s") == [[1, 1], [0, 0], [0, 1]] and tok.open("s").labels["answer"] == ["[2, 5]", "x", "y"]
    tok.shard(records(["[1, 2]"]), VOCAB, keep="label", out="t")
    assert tok.open("t").labels == {"label": ["[1, 2]"]}


def test_a_column_in_which_only_some_cells_spell_lists_gets_a_warning():
    write("c.csv", "text,label\nthe,a\nthe,\"['a', 'b']\"\nthe,b\n")
    with pytest.warns(UserWarning, match="only some cells of 'label' spell lists"):
        tok.shard("c.csv", VOCAB, field="text", keep="label", out="s")


def test_a_spelled_list_is_read_whole_or_not_at_all():
    items = ["it's", '"', "a', 'b", "\\", "\n", "é\u200b", "", "]"]
    for spelling in (repr(items), json.dumps(items), str(np.array(items))):
        assert spelled_list(spelling) == items
    assert spelled_list(str(np.array([1.0, 0.5, -2e-9]))) == [1.0, 0.5, -2e-9]
    for text in ("[a, b]", "['a''b']", "[1 2 ... 9]", "['a', 'b'", "a b", "[1-2]", r"['\x']", "['a'] 'b'"):
        assert spelled_list(text) is None


def test_class_names_are_kept_in_their_own_order_for_all_splits():
    declaring("c/train.parquet", [1, 0]), declaring("c/test.parquet", [-1, -1])
    write("c/dev.jsonl", jsonl(records(["neg", "pos"])))
    tok.shard("c", VOCAB, keep="label", out="s")
    config = SimpleNamespace(id2label={0: "unused", 1: "POS", 2: "NEG"}, get_text_config=SimpleNamespace)
    for folder, own, renumbered in (
        ("s", [1, 0], [2, 1]),
        ("s-validation", [1, 0], [2, 1]),
        ("s-test", [-1, -1], [-1, -1]),
    ):
        assert (rows_of(folder), tok.open(folder).labels) == (own, {"label": NAMES})
        rows = pickle.loads(pickle.dumps(tok.Dataset(folder, tok.Documents(8), keys=["label"], model=config)))
        assert [row["label"] for row in rows] == renumbered
    tok.export("s", to="parquet", out="e")
    tok.shard("e/train-00000-of-00001.parquet", VOCAB, compose="text=the", keep="label", out="again")
    assert (rows_of("again"), tok.open("again").labels) == ([1, 0], {"label": NAMES})


def test_class_names_change_no_content_and_survive_cleaning_and_pipes():
    tok.shard(records([1, 0]), VOCAB, keep="label", out="plain")
    with open(declaring("c.parquet", [1, 0]), "rb") as file:
        tok.shard(
            file, VOCAB, format="parquet", compose="class={label}", field="text", keep="class", out="piped"
        )
    assert tok.open("piped").labels == {"class": NAMES}
    tok.shard("c.parquet", VOCAB, keep="label", out="named")
    assert ShardReader("named").content == ShardReader("plain").content
    tok.clean("c.parquet", out="clean")
    tok.shard("clean", VOCAB, keep="label", out="cleaned")
    assert tok.open("cleaned").labels == {"label": NAMES}


@pytest.mark.parametrize("spell", [lambda one: [one], lambda one: {"feature": one, "_type": "Sequence"}])
def test_class_names_of_lists_give_the_width(spell):
    tok.shard(declaring("c.parquet", [[0, 1], [1, 0]], spell=spell), VOCAB, keep="label", out="s")
    assert (rows_of("s"), tok.open("s").labels) == ([[1, 1, 0]] * 2, {"label": NAMES})
    tok.shard(declaring("d.parquet", [[0, 0, 1]], spell=spell), VOCAB, keep="label", out="t")
    assert (rows_of("t"), tok.open("t").labels) == ([[0, 0, 1]], {})


def test_files_that_disagree_with_the_class_names_are_refused():
    train = declaring("train.parquet", [0])
    for out, (test, cause) in enumerate(
        [
            (declaring("test.parquet", [0], NAMES[::-1]), "in train.parquet, but 'unused', 'neg'"),
            (records([3]), "but holds '3'"),
            (records(["other"]), "but holds 'other'"),
        ]
    ):
        with pytest.raises(tok.TokError, match=cause):
            tok.shard(train, VOCAB, test=test, keep="label", out=str(out))
