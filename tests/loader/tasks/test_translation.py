import json

import pytest

import tok
from helpers.loading import joined
from helpers.support import ids_in, run, wordpiece, write

X = -100


@pytest.fixture
def pairs():
    lines = [
        ("7 8 9", "5 6"),
        ("7 7 7 7 7", "5 5 5 5"),
        ("7 7 7 7 7 7", "5"),
        ("7", "6 6 6 6 6"),
        ("", "5"),
        ("7", ""),
    ]
    vocab = write("v.txt", "\n".join(["<pad>", "<s>", "</s>", "<unk>", *"456789"]))
    tok.shard(
        [{"en": en, "es": es} for en, es in lines], vocab, out="pairs", field=["en", "es"], pretokenized=True
    )
    return "pairs"


def test_translation_s_batch(pairs):
    task = tok.Translation("en", "es", 5, 5, dynamic_loss_weight=True)
    with pytest.warns(UserWarning, match="2 documents as too long and 2 as empty"):
        loader = tok.Loader(pairs, 2, task=task, shuffle=False)
    assert {key: values.tolist() for key, values in loader.next_batch().items()} == {
        "input_ids": [[7, 8, 9, 0, 0], [7] * 5],
        "attention_mask": [[1, 1, 1, 0, 0], [1] * 5],
        "decoder_input_ids": [[1, 5, 6, 0, 0], [1, 5, 5, 5, 5]],
        "decoder_attention_mask": [[1, 1, 1, 0, 0], [1] * 5],
        "labels": [[5, 6, 2, X, X], [5, 5, 5, 5, 2]],
        "loss_weight": [[0.25], [0.25]],
    }
    assert (len(loader), loader.stats()["too_long"], list(loader.vocabs)) == (1, 2, ["en", "es"])


@pytest.mark.filterwarnings("ignore:left out")
def test_translation_s_options(pairs):
    task = tok.Translation("en", "es", 5, 5, overflow="truncate", input_pad_id=4, labels_pad_id=0)
    loader = tok.Loader(
        pairs, 4, task=task, shuffle=False, keys=["input_ids", "labels", "decoder_input_length"]
    )
    source, labels, lengths = (values.tolist() for values in loader.next_batch().values())
    assert (source[2:], labels[2:], lengths) == (
        [[7] * 5, [7, 4, 4, 4, 4]],
        [[5, 2, 0, 0, 0], [6, 6, 6, 6, 2]],
        [[3], [5], [2], [5]],
    )
    assert loader.stats()["truncated"] == 2
    for pad_to, widths in (("max", {(9, 8)}), ("bucket", {(4, 4), (7, 7)})):
        task = tok.Translation("en", "es", 9, 8, buckets=[4, 7], pad_to=pad_to)
        assert {
            (b["input_ids"].shape[1], b["labels"].shape[1]) for b in tok.Loader(pairs, 1, task=task)
        } == widths


def test_translation_with_a_vocabulary_for_each_field(built):
    loader = tok.Loader(
        built / "pairs",
        10,
        task=tok.Translation("es", "en", 40, 40, buckets="auto", pad_to="bucket"),
        keys=["input_ids", "labels", "row"],
    )
    sides, seen = [ids_in(built / "pairs", field) for field in ("es", "en")], []
    for batch in loader:
        for source, labels, row in zip(*batch.values(), strict=True):
            assert (source[source != 0].tolist(), labels[labels != X].tolist()) == (
                sides[0][row],
                [*sides[1][row], 3],
            )
            seen.append(row)
    assert sorted(seen) == list(range(1500))
    assert loader.vocab is loader.vocabs["en"]


@pytest.mark.filterwarnings("ignore:left out")
def test_the_source_s_end_token_takes_a_place_and_survives_a_cut(pairs):
    for options, sources in (
        ({}, [[7, 8, 9, 2, 0]]),
        ({"overflow": "truncate"}, [[7, 8, 9, 2, 0], [7, 7, 7, 7, 2], [7, 7, 7, 7, 2], [7, 2, 0, 0, 0]]),
    ):
        task = tok.Translation("en", "es", 5, 5, source_eos=True, **options)
        ids, mask = joined(tok.Loader(pairs, 1, task=task, shuffle=False), "input_ids", "attention_mask")
        assert (ids.tolist(), mask.tolist()) == (sources, (ids != 0).tolist())


def framed(length, **options):
    return tok.Translation(
        "en", "es", length, length, add_special_tokens=True, **{"decoder_start": 0} | options
    )


@pytest.fixture
def growing():
    """Pairs of 1 to 12 words, in a vocabulary whose frame is 2 and 3."""
    records = [{"en": "a " * count, "es": "b " * (13 - count)} for count in range(1, 13)] * 4
    tok.shard(records, wordpiece(["a", "b"]), out="growing", field=["en", "es"])
    return "growing"


@pytest.mark.filterwarnings("ignore::tok.TokWarning")
def test_the_tokenizer_s_frame_counts_toward_the_lengths(growing):
    assert tok.Dataset(growing, framed(10)).account["left_out"] == {"too_long": 32}
    task = framed(12, overflow="truncate", buckets="auto", pad_to="bucket", decoder_start="last")
    keys, seen = ["input_ids", "decoder_input_ids", "labels", "row"], []
    for rank in (0, 1):
        for batch in tok.Loader(growing, 2, task=task, keys=keys, rank=rank, world_size=2):
            for source, inputs, labels, row in zip(*batch.values(), strict=True):
                count = row % 12 + 1
                target = [2, *[6] * min(13 - count, 10), 3]
                assert source[source != 0].tolist() == [2, *[5] * min(count, 10), 3]
                assert labels[labels != X].tolist() == target
                assert inputs[inputs != 0].tolist() == [3, *target[:-1]]
                seen.append(row)
    assert sorted(seen) == list(range(48))


@pytest.mark.filterwarnings("ignore::tok.TokWarning")
def test_labels_end_even_if_the_tokenizer_adds_nothing():
    vocab = tok.learn_vocab(["a b"], 257, model="bpe")
    tok.shard([{"en": "a", "es": "b"}], vocab, out="bare", field=["en", "es"])
    (a,), (b,), end = *vocab.encode(["a", "b"]), vocab.eos_id
    for source_eos, source in ((False, [a]), (True, [a, end])):
        row = tok.Dataset("bare", framed(2, source_eos=source_eos))[0]
        assert (row["input_ids"][row["attention_mask"] == 1].tolist(), row["labels"].tolist()) == (
            source,
            [b, end],
        )


@pytest.mark.filterwarnings("ignore::tok.TokWarning")
def test_a_state_resumes_only_with_its_own_frames(growing):
    def loader(task):
        return tok.Loader({growing: 1}, 2, task=task, keys=["row"])

    first, second = loader(framed(10)), loader(framed(10))
    first.next_batch()
    state = json.loads(json.dumps(first.state_dict()))
    second.load_state_dict(state)
    rows = first.next_batch()["row"].tolist()
    assert second.next_batch()["row"].tolist() == rows
    printed = run("decode", growing, "--step=1", "--state", write("state.json", json.dumps(state))).stdout
    assert [line.count("a") for line in printed.splitlines() if line.startswith("a")] == [
        row % 12 + 1 for row in rows
    ]
    for task, saved, cause in (
        (tok.Translation("en", "es", 10, 10), state, "add_special_tokens"),
        (framed(10, decoder_start=3), state, "decoder_start"),
        (framed(10), state | {"frames": [[None, 3], [0, None, 3]]}, "the special tokens"),
    ):
        with pytest.raises(tok.TokError, match=cause):
            loader(task).load_state_dict(saved)


def test_options_of_the_frame_that_cannot_work_are_refused(growing):
    for make, cause in (
        (lambda: framed(2), "no room for text"),
        (lambda: framed(9, decoder_start=None), "needs decoder_start"),
        (lambda: framed(9, decoder_start="</s>"), "a token's id"),
        (lambda: framed(9, decoder_start=-1), "0 or more"),
        (lambda: framed(9, target_lang=["en_XX"]), "one language code"),
        (lambda: tok.Translation("en", "es", 9, 9, source_lang="en_XX"), "Pass model="),
        (
            lambda: tok.SpanCorruption(3, 3, field="en", add_special_tokens=True, decoder_start=0),
            "no room for a span",
        ),
    ):
        with pytest.raises(tok.TokError, match=cause):
            tok.Dataset(growing, make())
