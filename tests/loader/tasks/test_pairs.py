"""Pairs of texts, against `tokenizers`."""

import itertools
import json
import pickle

import pytest

import tok
from helpers.frames import PROCESSORS, framing_tokenizer, words
from helpers.support import jsonl, run, wordpiece, write

FIELDS = ("a", "b")
PAIRS = [
    (words(a, a), words(b, -b)) for a, b in itertools.product((0, 1, 2, 3, 4, 5, 6, 7, 12, 13), repeat=2)
]
STRATEGIES = {None: "longest_first", "first": "only_first", "second": "only_second"}
KEYS = ["input_ids", "token_type_ids", "attention_mask", "row"]


def shard(vocab="vocab", pairs=PAIRS, out="shards", **options):
    write("pairs.jsonl", jsonl(dict(zip(FIELDS, pair, strict=True)) for pair in pairs))
    tok.shard("pairs.jsonl", vocab, out=out, field=FIELDS, shard_size="2kB", **options)


def rows_of(task, **options):
    loader = tok.Loader("shards", 7, task=task, keys=KEYS, drop_last=False, num_workers=0, **options)
    lines = (line for batch in loader for line in zip(*(batch[key].tolist() for key in KEYS), strict=True))
    return {row: arrays for *arrays, row in lines}, loader.stats()


@pytest.mark.parametrize(("kind", "side"), [*((kind, "right") for kind in PROCESSORS), ("bert", "left")])
def test_pairs_are_framed_and_cut_as_tokenizers_does_it(kind, side):
    tokenizer = framing_tokenizer(kind, truncation_side=side)
    shard()
    whole = [len(tokenizer.encode(*pair)) for pair in PAIRS]
    for length, (truncate, strategy) in itertools.product((9, 10), STRATEGIES.items()):
        tokenizer.enable_truncation(length, strategy=strategy, direction=side)
        tokenizer.enable_padding(length=length)
        expected = {}
        for row, pair in enumerate(PAIRS):
            try:
                made = tokenizer.encode(*pair)
            except Exception as error:
                assert "too short" in str(error)
            else:
                expected[row] = [made.ids, made.type_ids, made.attention_mask]
        found, stats = rows_of(tok.Documents(length, field=FIELDS, truncate=truncate))
        assert found == expected
        assert stats["too_long"] == len(PAIRS) - len(expected)
        assert stats["truncated"] == sum(whole[row] > length for row in expected)


@pytest.mark.parametrize("options", [{"buckets": "auto"}, {"buckets": [6, 9]}, {"pad_to": "longest"}])
def test_less_padding_changes_nothing_else(options):
    framing_tokenizer("bert")
    shard()
    padded, _ = rows_of(tok.Documents(24, field=FIELDS))
    found, _ = rows_of(tok.Documents(24, field=FIELDS, **options))
    for row, arrays in padded.items():
        width = len(found[row][0])
        assert found[row] == [line[:width] for line in arrays]
        assert not any(arrays[2][width:])
    assert sum(len(arrays[0]) for arrays in found.values()) < 24 * len(PAIRS)


def test_a_learned_vocabulary_has_berts_form_and_gives_token_types(vocab):
    shard(vocab, [("the sailor", "the net")])
    row = pickle.loads(pickle.dumps(tok.Dataset("shards", tok.Documents(8, field=FIELDS))))[0]
    assert tok.load_vocab(vocab).decode(row["input_ids"]) == "[CLS] the sailor [SEP] the net [SEP] [PAD]"
    assert row["token_type_ids"].tolist() == [0, 0, 0, 0, 1, 1, 1, 0]
    assert "token_type_ids" not in tok.Dataset("shards", tok.Documents(8, field="a"))[0]


def test_a_tokenizer_that_gives_no_token_types_gets_none():
    framing_tokenizer("xlnet", model_input_names=["input_ids", "attention_mask"])
    shard()
    assert list(tok.Dataset("shards", tok.Documents(8, field=FIELDS))[0]) == ["input_ids", "attention_mask"]


@pytest.mark.parametrize(
    ("kind", "named", "expected"),
    [
        ("roberta", {"eos": "<cls>"}, "<s> w1 <cls> <cls> w2 <cls>"),
        ("bert", {"bos": "<cls>"}, "<cls> w1 </s> w2 </s> <pad>"),
        ("gpt2", {"bos": "<s>", "eos": "<cls>"}, "<s> w1 <cls> w2 <cls> <pad>"),
    ],
)
def test_tokens_that_the_user_named_take_their_places(kind, named, expected):
    framing_tokenizer(kind)
    shard(pairs=[("w1", "w2")], **named)
    rows = tok.Dataset("shards", tok.Documents(6, field=FIELDS))
    assert [rows.vocab.pieces[index] for index in rows[0]["input_ids"]] == expected.split()


def test_one_text_ends_as_its_tokenizer_ends_it_whatever_the_config_calls_the_end_token():
    tokenizer = framing_tokenizer("xlnet", eos_token="<s>")
    shard(pairs=[("w1", "w2")])
    row = tok.Dataset("shards", tok.Documents(3, field="a"))[0]
    assert row["input_ids"].tolist() == tokenizer.encode("w1").ids


def test_what_may_be_a_mistake_gets_a_warning():
    framing_tokenizer("gpt2")
    shard()
    with pytest.warns(tok.TokWarning) as caught:
        tok.Loader("shards", 4, task=tok.Documents(8, field=FIELDS, truncate="first"))
    told = "\n".join(str(warning.message) for warning in caught)
    assert "puts nothing between the two texts" in told
    assert "left out 20 documents as too long" in told and "such as pairs.jsonl:9" in told


def test_what_cannot_be_a_pair_is_refused(built):
    framing_tokenizer("roberta")
    shard()
    shard({"a": "vocab", "b": wordpiece(["w1"])}, out="two")
    for folder, task, cause in (
        ("shards", tok.Documents(5, field=FIELDS), "no room for text beside the tokenizer's 4"),
        ("shards", tok.Documents(9), r"join two with field=\('a', 'b'\)"),
        ("shards", tok.Documents(9, field=("a", "c")), "not 'c'"),
        ("two", tok.Documents(9, field=FIELDS), "different vocabularies"),
        (built / "shards", tok.Documents(9, field=FIELDS), "needs two fields"),
        (built / "preferences", tok.Documents(9, field=("chosen", "rejected")), "holds conversations"),
    ):
        with pytest.raises(tok.TokError, match=cause):
            tok.Loader(folder, 2, task=task)
    with pytest.raises(tok.UsageError, match="which text of a pair"):
        tok.Documents(9, truncate="second")


def test_a_state_knows_the_pair_and_its_cut():
    framing_tokenizer("bert")
    shard()
    loader = tok.Loader("shards", 1, task=tok.Documents(30, field=["b", "a"], truncate="longest"), keys="row")
    row = loader.next_batch()["row"].item()
    state = json.loads(write("state.json", json.dumps(loader.state_dict())).read_text())
    tok.Loader("shards", 1, task=tok.Documents(30, field=("b", "a"))).load_state_dict(state)
    for options in ({"field": FIELDS}, {"field": ("b", "a"), "truncate": "first"}):
        with pytest.raises(tok.TokError, match="the state was saved with the task's"):
            tok.Loader("shards", 1, task=tok.Documents(30, **options)).load_state_dict(state)
    assert "{1}\n{0}".format(*PAIRS[row]) in run("decode", "shards", "--state=state.json", "--step=0").stdout


def test_a_learned_bpe_has_its_end_token_only_in_a_pair():
    shard(tok.learn_vocab(["a b"], 260, model="bpe", eos="<end>"), [("a", "b")])
    pair, fields = (tok.Dataset("shards", task) for task in (tok.Documents(4, field=FIELDS), tok.Fields()))
    assert pair.vocab.decode(pair[0]["input_ids"]) == "a<end>b<end>"
    assert fields.vocab.decode(fields[0]["a_input_ids"]) == "a"
