import pytest

import tok
from helpers.loading import joined
from helpers.support import ids_in, write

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
