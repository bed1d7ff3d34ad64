import itertools
import pickle

import numpy as np
import pytest

import tok
from support import ids_in, jsonl, numbered_shards, wordpiece, write
from tok.loader.tasks.span_corruption import raw_length
from tok.store.packed import Packed

X = -100


def joined(loader, *keys):
    batches = list(loader)
    return [np.concatenate([batch[key] for batch in batches]) for key in keys]


@pytest.mark.parametrize("folder", ["packed", "concat"])
def test_causal_keys_against_a_loop_over_segments(built, folder):
    packed, task = Packed(built / folder), tok.Causal()
    for batch in itertools.islice(
        tok.Loader(built / folder, 300, keys=[*task.KEYS, *task.OTHER_KEYS, "row"]), 20
    ):
        edges = []
        for line, index in enumerate(batch["row"].tolist()):
            row = packed.row(index)
            cells = [
                (number + 1, place) for number, length in enumerate(row.lengths) for place in range(length)
            ]
            cells += [(0, place) for place in range(65 - len(cells))]
            tokens = [*row.tokens.tolist(), 0][:65]
            real = [
                X if not number or not place else token
                for token, (number, place) in zip(tokens, cells, strict=True)
            ]
            running = [token if number else X for token, (number, _) in zip(tokens, cells, strict=True)]
            assert batch["input_ids"][line].tolist() == tokens[:64]
            assert batch["targets"][line].tolist() == (running if folder == "concat" else real)[1:]
            assert batch["labels"][line].tolist() == real[:64]
            assert (
                list(
                    zip(
                        batch["segment_ids"][line].tolist(), batch["position_ids"][line].tolist(), strict=True
                    )
                )
                == cells[:64]
            )
            edges += [64 * line + at for at, (_, place) in enumerate(cells[:64]) if not place]
        assert (batch["cu_seqlens"].tolist(), batch["cu_seqlens"].dtype) == ([*edges, 300 * 64], np.int32)


def test_padding_is_known_from_segments_not_from_its_id():
    numbered_shards([2], pad="[SEP]")
    tok.pack("shards", 6, out="packed")
    batch = tok.Loader("packed", 1).next_batch()
    assert (batch["input_ids"][0, 3:].tolist(), batch["targets"][0, 2:].tolist()) == ([3, 3, 3], [3, X, X, X])


def masks(built, task, epoch=0, seed=0):
    loader = tok.Loader(
        built / "packed",
        500,
        task=task,
        keys=["input_ids", "labels"],
        shuffle=False,
        drop_last=False,
        seed=seed,
    )
    loader.set_epoch(epoch)
    return joined(loader, "input_ids", "labels")


def test_masks(built):
    (original,), vocab = (
        joined(tok.Loader(built / "packed", 500, shuffle=False, drop_last=False), "input_ids"),
        tok.load_vocab(built / "vocab"),
    )
    shown, labels = masks(built, tok.Masked())
    chosen, special = labels != X, np.isin(original, vocab.special_ids)
    assert not (chosen & special).any()
    assert np.array_equal(np.where(chosen, labels, shown), original)
    assert chosen.sum() / (~special).sum() == pytest.approx(0.15, abs=0.003)
    masked, same = shown[chosen] == vocab.mask_id, shown[chosen] == original[chosen]
    assert (masked.mean(), same.mean()) == pytest.approx((0.8, 0.1), abs=0.007)
    replacements = shown[chosen][~masked & ~same]
    assert not np.isin(replacements, vocab.special_ids).any()
    assert len(set(replacements.tolist())) > 540
    for other in (masks(built, tok.Masked(), epoch=1), masks(built, tok.Masked(), seed=1)):
        assert (other[1] != X)[chosen].mean() < 0.17
    assert np.array_equal(masks(built, tok.Masked(fixed=True)), masks(built, tok.Masked(fixed=True), epoch=3))
    assert np.array_equal(tok.Dataset(built / "packed", tok.Masked())[77]["labels"], labels[77])

    chosen = masks(built, tok.Masked(whole_word=True))[1] != X
    inner = np.array([piece.startswith("##") for piece in vocab.pieces])[original][:, 1:]
    assert inner.sum() > 1000
    assert np.array_equal(chosen[:, 1:][inner], chosen[:, :-1][inner])
    assert chosen.sum() / (~special).sum() == pytest.approx(0.15, abs=0.004)


def test_the_attention_mask_keeps_segments_apart(built):
    keys = ["attention_mask", "segment_ids"]
    batch = tok.Loader(built / "packed", 20, task=tok.Masked(), keys=keys).next_batch()
    same = batch["segment_ids"][:, None, :, None] == batch["segment_ids"][:, None, None, :]
    assert np.array_equal(batch["attention_mask"], np.where(same, 0, np.finfo(np.float32).min))


def test_documents_arrive_with_their_columns():
    kinds = ["7", "7", "007", "b", "a"] * 4
    records = [
        {"text": "a " * n, "stars": n, "weight": n / 2 if n > 10 else n, "kind": kind}
        for n, kind in enumerate(kinds)
    ]
    write("a.jsonl", jsonl(records))
    write(
        "a.csv", "text;stars;weight;kind\n" + "".join(";".join(map(str, r.values())) + "\n" for r in records)
    )
    for name in ("a.jsonl", "a.csv"):
        tok.shard(
            name, wordpiece(["a"]), out=f"{name}-shards", keep=["stars", "weight", "kind"], shard_size=20
        )
        loader = tok.Loader(f"{name}-shards", 5, task=tok.Documents(12))
        ids, mask, stars, weights, numbers = joined(
            loader, "input_ids", "attention_mask", "stars", "weight", "kind"
        )
        assert (sorted(stars), stars.dtype, weights.dtype, loader.labels) == (
            list(range(20)),
            np.int64,
            np.float32,
            {"kind": ["007", "7", "a", "b"]},
        )
        for line, n in enumerate(stars.tolist()):
            assert ids[line].tolist() == [2, *[5] * min(n, 10), 3, *[0] * (10 - n)]
            assert (mask[line].sum(), weights[line], loader.labels["kind"][numbers[line]]) == (
                min(n, 10) + 2,
                records[n]["weight"],
                kinds[n],
            )


def test_buckets_are_shared_by_ranks_and_lose_no_row():
    numbered_shards([n % 26 for n in range(403)])
    task, keys = tok.Documents(30, buckets=[10, 20]), ["row", "attention_mask"]
    ranks = [
        tok.Loader(
            "shards", 4, task=task, keys=keys, rank=r, world_size=2, drop_last=False, shuffle_buffer=200
        )
        for r in range(2)
    ]
    seen, pooled = [], 0
    for step in zip(*ranks, strict=True):
        rows, mask = (np.concatenate([batch[key] for batch in step]) for key in keys)
        assert mask.sum(1).tolist() == [row % 26 + 2 if row >= 0 else 0 for row in rows]
        buckets = set(np.searchsorted([10, 20], mask.sum(1), "right").tolist())
        assert mask.shape[1] == 30 or buckets == {[10, 20].index(mask.shape[1])}
        pooled += mask.shape[1] == 30 and buckets != {2}
        seen += rows[rows >= 0].tolist()
    assert sorted(seen) == list(range(403))
    assert pooled <= 5
    state = ranks[0].state_dict()
    with pytest.raises(tok.TokError, match="at 8"):
        tok.Loader("shards", 4, task=task, shuffle_buffer=200).load_state_dict(state | {"rows": 8})
    tok.Loader("shards", 4, task=task, shuffle_buffer=200).load_state_dict(state)
    for buckets in (10, [20, 10], [0], "many"):
        with pytest.raises(tok.UsageError):
            tok.Documents(30, buckets=buckets)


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


def test_what_a_task_lacks_is_named_with_the_command_to_run(built):
    assert raw_length(512) == 568
    with pytest.raises(tok.UsageError, match="to 114"):
        tok.SpanCorruption(512, 113)
    tok.shard(["a"], write("v.txt", "[UNK]\n[SEP]\na"), out="shards")
    tok.pack("shards", out="packed")
    for folder, task, advice in (
        ("shards", tok.Causal(), "tok pack"),
        ("packed", tok.Documents(9), "tok shard"),
        ("packed", tok.Masked(), "--mask"),
        ("shards", tok.Translation("en", "es", 9, 9), "--field en --field es"),
        (built / "shards", tok.SpanCorruption(1024, 300), "--extra-ids"),
    ):
        with pytest.raises(tok.TokError, match=advice):
            tok.Loader(folder, 1, task=task)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_dataset_pickles_by_path_and_its_epoch_reaches_running_workers(built, start):
    from torch.utils.data import DataLoader

    dataset = tok.Dataset(built / "packed", tok.Masked(), keys=["labels"])
    loader = DataLoader(
        dataset, 4, sampler=range(4), num_workers=1, persistent_workers=True, multiprocessing_context=start
    )
    seen = []
    for epoch in range(2):
        dataset.set_epoch(epoch)
        seen += [batch["labels"].tolist() for batch in loader]
        copy = pickle.loads(pickled := pickle.dumps(dataset))
        assert seen[-1] == [copy[row]["labels"].tolist() for row in range(4)]
    assert seen[0] != seen[1]
    assert len(pickled) < 1000
    assert list(tok.Dataset(built / "packed")[-1]) == ["input_ids", "labels", "position_ids"]
    with pytest.raises(IndexError):
        dataset[len(dataset)]
