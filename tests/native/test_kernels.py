"""Each kernel against its twin."""

import collections
import itertools
import json
import random

import numpy as np
import pytest

from tok import _native
from tok.base.hashing import below, hashes, key_of, permute
from tok.corpus.records import texts_of
from twins import kernels as twins


def whole(kind, data):
    texts = kind(data, np.array([0]), np.array([len(data)]))
    return None if texts is None else texts.strings()[0]


def outlines(records, keys=None):
    wanted = keys and _native.Texts.from_strings(keys)
    edges = np.cumsum([0, *map(len, records)])
    if (
        found := _native.outline(
            b"".join(records) + b'"' * 40 * (len(records[0]) % 2), edges[:-1], edges[1:], wanted
        )
    ) is None:
        return None
    strings, shapes, shape_of, firsts = found[0].strings(), found[1].strings(), *found[2:]
    assert len(set(shapes)) == len(shapes)
    spans = itertools.pairwise([*firsts, len(strings)])
    return [(strings[a:b], shapes[shape]) for (a, b), shape in zip(spans, shape_of, strict=True)]


def members(record, keys, after=b""):
    edges = np.array([0]), np.array([len(record)])
    if (found := _native.pick_members(record + after, *edges, _native.Texts.from_strings(keys))) is None:
        return None
    assert all(lengths.tolist() == [len(items)] for items, lengths, _, _ in found[0])
    return [(items.strings(), strings, bool(lists)) for items, _, strings, lists in found[0]], found[
        1
    ].strings()


def check_bytes(data):
    """The fuzzer calls this too."""
    for keep_blank in (True, False):
        starts, ends, numbers, total = _native.split_lines(data, keep_blank)
        assert [(n, data[a:b]) for n, a, b in zip(numbers, starts, ends, strict=True)] == twins.lines(
            data, keep_blank
        )
        assert total == len(data.splitlines())
    assert whole(_native.Texts.from_plain, data) == twins.plain(data)
    quoted = b'"' + data + b'"'
    for record, keys in itertools.product((data, quoted, quoted + b" " * 128), (None, ["a"])):
        assert outlines([record], keys) == (
            None if (found := twins.outline(record, keys)) is None else [found]
        )
    record = data if data.startswith(b"{") else b'{"a":[' + quoted + b"]}"
    assert members(record, ["a"], b'"]}' * 50) == twins.members(record, ["a"])
    records = [*data.split(b"\n"), data]  # each may repeat steps of the one before
    expected = [twins.outline(record, ["a"]) for record in records]
    assert outlines(records, ["a"]) == (None if None in expected else expected)


def test_lines_utf8_and_escapes():
    rng = random.Random(0)
    parts = [
        b"\n",
        b"\r",
        b" ",
        b"\x0c",
        b"a" * 13,
        b"\\",
        b"\\n",
        b"\\u",
        b"d83d",
        b"\\ude00",
        b"00e9",
        b'"',
        *(c.encode() for c in "é中😀\u2028"),
    ]
    for _ in range(6000):
        data = b"".join(rng.choices(rng.sample(parts, 5), k=rng.randrange(30)))
        check_bytes(data)
        check_bytes(data[: rng.randint(0, len(data))] + bytes([rng.randrange(256)]) + data[-3:])


def is_json(text):
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def test_a_shape_is_json_exactly_if_its_record_is():
    rng = random.Random(0)
    seed = '{"a" : [10, -0.05e+07, "x\\"y", {"b\\n": "' + "long " * 9 + '\\u00e9"}], "text": "é:", "0": true}'
    records = []
    for _ in range(8000):
        letters = list(seed)
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(letters))
            letters[at : at + rng.randrange(2)] = rng.choice(["", *'"\\:,0019.-e \t{}[]'])
        record = "".join(letters).encode()
        found = outlines([record])
        assert (found is not None and is_json(found[0][1])) == is_json(record), record
        records += [record] * (found is not None)
    assert 2000 < sum(map(is_json, records)) < len(records) - 1000
    for keys in (None, ["text", "b\n"]):
        assert outlines(records, keys) == [twins.outline(record, keys) for record in records]


def test_members_are_picked_exactly_from_what_is_json():
    rng = random.Random(0)
    seed = '{"w" : ["x\\"y", "\\u00e9é", ""],"o":{"w": [null, {}, "\\ud83d\\ude00"]}, "t":[10, -0.05e+7,true], "l": 0}'
    good = 0
    for _ in range(2000):
        letters = list(seed)
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(letters))
            letters[at : at + rng.randrange(2)] = rng.choice(["", *'"\\:,0019.-ewt \t\f{}[]'])
        record, keys = "".join(letters).encode(), rng.sample("wtl", rng.randint(1, 3))
        found = members(record, keys, rng.choice((b"", b"0" * 200)))
        assert found == twins.members(record, keys), record
        good += found is not None
    assert 750 < good < 1500
    for depth in (64, 65, 100_000):
        record = b'{"a": 1, "b": ' + b"[" * depth + b"]" * depth + b"}"
        assert members(record, ["a"]) == twins.members(record, ["a"])


def test_texts_are_joined_and_told_apart():
    rng = random.Random(0)
    for _ in range(200):
        runs = [
            rng.choices(["", "a", "é b", "long" * 30], k=rng.randrange(4)) for _ in range(rng.randrange(6))
        ]
        words = list(itertools.chain(*runs))
        texts = _native.Texts.from_strings(words)
        assert texts.joined(np.array(list(map(len, runs)), np.int64)).strings() == list(map(" ".join, runs))
        distinct, codes = texts.distinct()
        assert distinct.strings() == list(dict.fromkeys(words))
        assert [distinct.strings()[code] for code in codes] == words
        for count in (-1, len(words) + 1):
            with pytest.raises(IndexError):
                texts.joined(np.array([count]))


def test_records_with_more_values_than_are_remembered():
    records = [b'{"a": [' + b'1, "x", ' * count + b"01]}" for count in (127, 128, 128, 300, 300, 2)]
    for keys in (None, ["a"]):
        assert outlines(records, keys) == [twins.outline(record, keys) for record in records]


def test_escapes_at_every_place_in_a_vector():
    escapes = [b"\\n", b"\\\\", b'\\"', b"\\u00e9", b"\\ud83d\\ude00", b"\\ud83d", b"\\x", b"\\", b"\t", b'"']
    for before, first, second in itertools.product(range(48, 68), escapes, escapes):
        check_bytes(b"a" * before + first + second + b"z" * 70)


def test_long_strings_with_runs_of_backslashes():
    rng = random.Random(0)
    sound = [b"a", b"word ", "é".encode(), b"\\\\", b"\\\\" * 3, b"\\n", b'\\"', b"\\/", b"\\t"]
    rare = [b"", b"", b"\\u00e9", b"\\", "\\é".encode(), b"\\\xee", b'"', b"\x1f"]
    for _ in range(600):
        parts = rng.choices(rng.sample(sound, 4), k=rng.randrange(40, 150))
        parts.insert(rng.randrange(len(parts)), rng.choice(rare))
        check_bytes(b"".join(parts))


def test_utf8_at_the_edge_of_every_range():
    edges = [
        0x00,
        0x7F,
        0x80,
        0x8F,
        0x90,
        0x9F,
        0xA0,
        0xBF,
        0xC0,
        0xC1,
        0xC2,
        0xDF,
        0xE0,
        0xED,
        0xEF,
        0xF0,
        0xF4,
        0xF5,
        0xFF,
    ]
    for index, sequence in enumerate(itertools.product(edges, edges, (0x41, 0x80, 0xBF), (0x41, 0x80))):
        for length in (2, 3, 4):
            data = b"x" * (57 + index % 11) + bytes(sequence[:length])
            assert whole(_native.Texts.from_plain, data) == twins.plain(data)


def test_a_span_outside_its_buffer_is_refused():
    with pytest.raises(IndexError):
        _native.Texts.from_plain(b"abc", np.array([1]), np.array([4]))
    with pytest.raises(IndexError):
        _native.copy_spans(np.zeros(2, np.uint16), [np.zeros(9, np.uint16)], *np.array([[0], [0], [3], [0]]))


def test_the_hash_is_pinned():
    assert _native.hash(0, 0) == twins.hash(0, 0) == 0x48218226FF3CD4BF
    assert key_of("fraction", 7) == 0x12A9B74A608EC0D5
    assert permute(1, 10).tolist() == [7, 8, 1, 5, 6, 0, 4, 3, 9, 2]
    assert texts_of([b"held out"]).hashes(3).tolist() == [0x6C5E75BE59922C46]


def test_hashes_and_permutations_equal_their_twins():
    rng = random.Random(0)
    for size in (1, 2, 63, 64, 65, 1000, 2**40 + 3):
        key, indices = rng.getrandbits(64), [rng.randrange(size) for _ in range(30)]
        assert permute(key, size, indices).tolist() == [twins.permute(key, size, i) for i in indices]
        assert hashes(key, indices).tolist() == [twins.hash(key, i) for i in indices]
    texts = [b"0123456789abcdefgh"[:n] for n in range(19)]
    texts += [bytes(rng.choices(b"abc", k=rng.randrange(200))) for _ in range(100)]
    for some in (texts, [], texts[-1:], texts[-4:], texts[-5:]):
        assert texts_of(some).hashes(5).tolist() == [twins.hash_bytes(5, text) for text in some]


def test_permutations_are_whole_and_even():
    assert all(sorted(permute(9, size).tolist()) == list(range(size)) for size in range(300))
    seen = collections.Counter(tuple(permute(key_of("test", n), 4).tolist()) for n in range(12_000))
    assert len(seen) == 24
    assert 400 < min(seen.values()) <= max(seen.values()) < 600
    assert below(hashes(1, np.arange(100_000)), 0.3).mean() == pytest.approx(0.3, abs=0.006)


def test_best_fit():
    assert _native.best_fit(np.array([8, 6, 7, 5, 2, 3]), 8).tolist() == [
        0,
        2,
        1,
        3,
        2,
        3,
    ]  # Ding et al.'s figure
    rng = random.Random(0)
    for capacity in (1, 7, 62, 63, 64, 65, 300, 4031, 4095, 4096, 262_143, 1_000_000):
        lengths = [rng.randint(1, rng.choice((capacity, -(-capacity // 4)))) for _ in range(200)]
        assert _native.best_fit(np.array(lengths), capacity).tolist() == twins.best_fit(lengths, capacity)


@pytest.mark.parametrize("dtype", [np.uint16, np.uint32])
def test_spelling_and_copying(dtype):
    rng = random.Random(0)
    spellings = ["x" * rng.choice((0, 1, 5, 15, 16, 5000)) + str(n) for n in range(50)]
    documents = [rng.choices(range(50), k=rng.choice((0, 1, 700))) for _ in range(20)]
    ids, offsets = np.array([i for d in documents for i in d], dtype), np.cumsum([0, *map(len, documents)])
    lines = _native.spell(texts_of([s.encode() for s in spellings]), ids, offsets).tobytes().decode()
    assert lines == "".join(" ".join(spellings[i] for i in document) + "\n" for document in documents)

    assert _native.count(np.tile(ids, 99), 7) == 99 * ids.tolist().count(7)
    assert _native.count(np.zeros(70_000, dtype), 0) == 70_000

    out = np.zeros(8, dtype)
    _native.copy_spans(
        out, [ids[:0], np.arange(9, dtype=dtype)], *np.array([[1, 0, 1], [7, 0, 1], [2, 0, 3], [0, 2, 4]])
    )
    assert out.tolist() == [7, 8, 0, 0, 1, 2, 3, 0]


def test_copying_widens_ids_and_never_narrows_them():
    sources = [np.array([1, 65_535, 3], np.uint16), np.array([70_000, 5], np.uint32)]
    spans = np.array([[0, 1], [1, 0], [2, 2], [0, 2]])
    _native.copy_spans(out := np.zeros(5, np.uint32), sources, *spans)
    assert out.tolist() == [65_535, 3, 70_000, 5, 0]
    with pytest.raises(ValueError, match="do not match"):
        _native.copy_spans(np.zeros(5, np.uint16), sources, *spans)


@pytest.mark.parametrize("dtype", [np.uint16, np.uint32])
@pytest.mark.parametrize(("width", "wide"), [(5, np.int32), (64, np.int64), (150, np.int64)])
def test_gathering_and_widening(dtype, width, wide):
    rng = np.random.default_rng(0)
    stored = rng.integers(0, 2**16, (30, width)).astype(dtype)
    segments = [np.diff([0, *sorted(rng.choice(width, 3, replace=False) + 1)]).tolist() for _ in stored]
    trained = rng.integers(0, 2, stored.shape, np.uint8)
    trained[:11] = 1  # the first file has no mask
    plain, masked = (
        (a, stored[a:b].astype(own), np.arange(b - a + 1) * 3, np.array(segments[a:b], np.uint32).ravel())
        for a, b, own in ((0, 11, np.uint16), (11, 30, dtype))
    )
    files, rows = [_native.PackedFile(*plain), _native.PackedFile(*masked, trained[11:])], rng.permutation(30)
    tokens, marks = np.empty((30, width + 1), dtype), np.empty((30, width + 1), np.uint8)
    _native.gather_rows(tokens, marks, files, width, rows)
    assert np.array_equal(tokens[:, :-1], stored[rows])
    assert (marks & 7).tolist() == [twins.marks(segments[row], width + 1) for row in rows]
    assert np.array_equal(marks[:, :-1] >= 8, (trained[rows] == 0) & (marks[:, :-1] & 2 == 0))
    for shift, hidden in itertools.product((0, 1), (0, 1, 2, 3, 11)):
        _native.widen(out := np.empty((30, width), wide), tokens, marks, shift, hidden, -100)
        assert np.array_equal(
            out, np.where(marks & hidden, -100, tokens.astype(wide))[:, shift : width + shift]
        )
    runs = [[*segments[row], width - sum(segments[row])] for row in rows]
    _native.count_segments(out, marks, True)
    assert out.tolist() == [[place for length in lengths for place in range(length)] for lengths in runs]
    _native.count_segments(out, marks, False)
    assert out.tolist() == [np.repeat([1, 2, 3, 0], lengths).tolist() for lengths in runs]
    with pytest.raises(IndexError):
        _native.gather_rows(tokens, marks, files, width, rows + 1)


@pytest.mark.parametrize(
    ("dtype", "probability"), [(np.uint16, 0.15), (np.uint32, 0.6), (np.uint16, 0), (np.uint16, 1)]
)
def test_masking(dtype, probability):
    rng = np.random.default_rng(0)
    ids, rows = rng.integers(0, 50, (40, 33)).astype(dtype), rng.integers(0, 2**40, 40)
    marks = np.array([twins.marks(rng.integers(1, 11, 3).tolist(), 33) for _ in rows], np.uint8)
    keys = rng.integers(0, 2**64, 40, np.uint64)
    choices = rng.integers(0, 4, 50, np.uint8), np.arange(60, 67), 99, probability
    shown, after = ids.copy(), marks.copy()
    _native.mask_rows(shown, after, rows, keys, *choices)
    expected = [
        twins.masked(*line, *choices)
        for line in zip(ids.tolist(), marks.tolist(), rows.tolist(), keys.tolist(), strict=True)
    ]
    assert np.where(after & 4, None, shown).tolist() == expected
    assert np.array_equal(shown[after >= 4], ids[after >= 4]) and np.array_equal(after & 3, marks)
    with pytest.raises(IndexError):
        _native.mask_rows(ids + 1, after, rows, keys, *choices)


@pytest.mark.parametrize("dtype", [np.uint16, np.uint32])
@pytest.mark.parametrize(("width", "wide"), [(1, np.int32), (37, np.int64)])
def test_padding(dtype, width, wide):
    rng = np.random.default_rng(0)
    ids = rng.integers(0, 2**16, (30, width + 5)).astype(dtype)[:, 1 : width + 1]
    lengths = rng.integers(-2, width + 3, 30).astype(np.int32)
    _native.pad(out := np.empty((30, width), wide), ids, lengths, -100)
    assert np.array_equal(out, np.where(np.arange(width) < lengths[:, None], ids.astype(wide), -100))


@pytest.mark.parametrize(("on", "off"), [(np.True_, np.False_), (np.float32(0), np.float32(-1e38))])
@pytest.mark.parametrize(("lines", "width", "skew"), [(3, 7, 0), (65, 512, 0), (65, 512, 1), (66, 511, 0)])
def test_attention(lines, width, skew, on, off):
    segments = (np.random.default_rng(0).random((lines, width)) < 0.1).cumsum(1, np.int32) % 5
    out = np.empty(lines * width * width + skew, on.dtype)[skew:]
    _native.attention(out, segments, on.item(), off.item(), width, width)
    assert np.array_equal(out, np.where(segments[:, :, None] == segments[:, None, :], on, off).ravel())
    with pytest.raises(ValueError, match="do not match"):
        _native.attention(out[1:], segments, on.item(), off.item(), width, width)


@pytest.mark.parametrize(("before", "after"), [(0, 0), (3, 3), (40, 0), (2, 2**63), (32, 32)])
def test_attention_within_a_reach(before, after):
    segments = (np.random.default_rng(0).random((5, 33)) < 0.1).cumsum(1, np.int32)
    _native.attention(out := np.empty((5, 33, 33), np.uint16), segments, 0, 0xFF7F, before, after)
    assert (out == 0).tolist() == [
        [[row[i] == row[k] and -before <= k - i <= after for k in range(33)] for i in range(33)]
        for row in segments
    ]
