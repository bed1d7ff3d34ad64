import itertools

import pytest

import tok
from helpers.support import wordpiece

X = -100


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pack_sequences": True, "num_documents_to_concatenate": 7},
        {"buckets": [4, 20], "pad_to": "bucket"},
    ],
)
@pytest.mark.filterwarnings("ignore:left out")
def test_spans_and_targets_together_rebuild_the_text(options):
    lengths, sentinels = [*range(60), 300, 1, 2, 500], list(range(5019, 5009, -1))
    numbers = iter(range(5005))
    texts = [" ".join(f"w{n}" for n in itertools.islice(numbers, length)) for length in lengths]
    tok.shard(
        texts,
        wordpiece([*(f"w{n}" for n in range(5005)), *(f"<extra_id_{n}>" for n in range(9, -1, -1))]),
        out="shards",
        shard_size=2000,
    )
    loader, pieces, inputs = (
        tok.Loader("shards", 8, task=tok.SpanCorruption(64, 20, **options), drop_last=False),
        [],
        [],
    )
    for batch in loader:
        for source, mask, start, _, labels in zip(*batch.values(), strict=True):
            source, (*target, end) = source[mask == 1].tolist(), labels[labels != X].tolist()
            assert (start[: len(target) + 1].tolist(), end) == ([2, *target], 3)
            spans = {}
            for token in target:
                if token in sentinels:
                    spans[token] = []
                else:
                    spans[next(reversed(spans))].append(token)
            text = [token for part in source for token in spans.get(part, [part])]
            noise = min(max(1, round(0.15 * len(text))), len(text) - 1)
            assert list(spans) == sentinels[: max(1, round(noise / 3))]
            assert sum(map(len, spans.values())) == noise
            assert source[0] not in sentinels
            assert len(text) == 1 or (source[-1] in sentinels and all(spans.values()))
            assert "pack_sequences" in options or text == list(range(text[0], text[-1] + 1))
            pieces += text
            inputs.append(source)
    assert sorted(pieces) == list(range(5, 5 + sum(lengths)))
    assert max(map(len, inputs)) == 63
    again = [
        ids[mask == 1].tolist()
        for batch in loader
        for ids, mask in zip(batch["input_ids"], batch["attention_mask"], strict=True)
    ]
    assert sorted(again) != sorted(inputs)


@pytest.mark.parametrize("length", [2, 9, 10, 16])
def test_the_source_s_end_token_fills_the_place_that_was_left_for_it(built, length):
    def rows(length, **options):
        task = tok.SpanCorruption(length, 16, **options)
        batch = tok.Loader(built / "shards", 200, task=task).next_batch()
        return [
            ids[mask == 1].tolist()
            for ids, mask in zip(batch["input_ids"], batch["attention_mask"], strict=True)
        ]

    with_end = rows(length, source_eos=True)
    assert (max(map(len, with_end)), {source[-1] for source in with_end}) == (length, {3})
    assert length < 10 or with_end == [[*source, 3] for source in rows(length)]


@pytest.mark.parametrize("lengths", [(4, 4), (10, 5), (64, 15), (512, 114)])
def test_rows_get_shorter_to_fit_the_tokenizer_s_frame_and_keep_all_the_text(lengths):
    words = [f"w{n}" for n in range(1200)]
    vocab = wordpiece([*words, *(f"<extra_id_{n}>" for n in range(30))])
    tok.shard([" ".join(words[:-1]), words[-1]], vocab, out="shards")
    text = []
    for row in tok.Dataset("shards", tok.SpanCorruption(*lengths, add_special_tokens=True, decoder_start=0)):
        source, labels = row["input_ids"][row["attention_mask"] == 1], row["labels"][row["labels"] != X]
        assert row["decoder_input_ids"][: len(labels)].tolist() == [0, *labels[:-1]]
        for first, *inner, last in (source.tolist(), labels.tolist()):
            assert (first, last) == (2, 3)
            text += [token for token in inner if token < 1205]
    assert sorted(text) == list(range(5, 1205))
