"""Each kernel of the core again, as plainly as it can be said."""

import collections
import itertools
import json
import re

MASK = 2**64 - 1


def mix(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31


def hash(key, counter):
    return mix(key ^ mix(counter + 0x9E3779B97F4A7C15 & MASK))


def quick_hash(data):
    if len(data) < 16:
        return hash_bytes(0, data)
    total, left_key, right_key = 0, 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9
    for at in [*range(0, len(data) - 16, 16), len(data) - 16]:
        left, right = (int.from_bytes(data[start : start + 8], "little") for start in (at, at + 8))
        high, low = divmod((left ^ left_key) * (right ^ right_key), 2**64)
        total = (total + (high ^ low)) % 2**64
        left_key, right_key = (
            (left_key + 0x94D049BB133111EB) % 2**64,
            (right_key + 0x9E3779B97F4A7C15) % 2**64,
        )
    return hash(total, len(data))


def hash_bytes(key, data):
    state = hash(key, len(data))
    for at in range(0, len(data) + 1, 8):
        state = mix(state ^ int.from_bytes(data[at : at + 8], "little"))
    return state


def permute(key, size, index):
    half = max(3, ((size - 1).bit_length() + 1) // 2)
    while True:
        left, right = divmod(index, 1 << half)
        for round in range(6):
            left, right = right, left ^ mix(hash(key, round) + right & MASK) % (1 << half)
        if (index := left << half | right) < size:
            return index


def lines(data, keep_blank):
    return [(number, line) for number, line in enumerate(data.splitlines()) if keep_blank or line.strip()]


def plain(data):
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None


def outline(record, keys=None):
    """Its string values and its shape; None if a string is bad."""
    strings, last_key = [], None

    def replace(match):
        nonlocal last_key
        if match[0].isdigit():
            is_fraction = match.string[: match.start()].endswith(".")
            return "00" if re.match("0.", match[0]) and not is_fraction else "0"
        text = json.loads(match[1]).encode().decode()
        key, last_key = last_key, text if match[2] else None
        if match[2]:
            return match[0]
        if keys is not None and key not in keys:
            return '""'
        strings.append(text)
        return f'"{len(strings) - 1}"'

    try:
        tokens = r'("(?:[^"\\]|\\.)*"?)([\0- ]*:)?|[0-9]+'
        return strings, re.sub(tokens, replace, record.decode(), flags=re.S)
    except ValueError:
        return None


def words(text, normalizer):
    from tokenizers import normalizers, pre_tokenizers

    normal = normalizers.BertNormalizer(**vars(normalizer)).normalize_str(text)
    return [word for word, _ in pre_tokenizers.BertPreTokenizer().pre_tokenize_str(normal)]


def match(word, ids, longest=100):
    found, at = [], 0
    while at < len(word) <= longest:
        ends = [end for end in range(at + 1, len(word) + 1) if "##" * bool(at) + word[at:end] in ids]
        if not ends:
            break
        found.append(ids["##" * bool(at) + word[at : ends[-1]]])
        at = ends[-1]
    return found if at == len(word) else [ids["[UNK]"]]


def count(documents, normalizer, longest):
    """word -> (count, documents), in order of first appearance."""
    kept = [[word for word in words(text, normalizer) if len(word) <= longest] for text in documents]
    counts = collections.Counter(word for document in kept for word in document)
    return {word: (n, sum(word in document for document in kept)) for word, n in counts.items()}


def best_fit(lengths, capacity):
    rows, free, touched = [0] * len(lengths), [], []
    for time, item in enumerate(sorted(range(len(lengths)), key=lambda item: -lengths[item])):
        fitting = [row for row in range(len(free)) if free[row] >= lengths[item]]
        if not fitting:
            fitting, free, touched = [len(free)], [*free, capacity], [*touched, time]
        row = rows[item] = min(fitting, key=lambda row: (free[row], -touched[row]))
        free[row], touched[row] = free[row] - lengths[item], time
    return rows


def marks(lengths, stride):
    found = [int(place == 0) for length in lengths for place in range(length)]
    return [*found, 3, *[2] * stride][:stride]


def masked(ids, marks, row, key, kinds, replacements, mask_id, probability):
    """What is shown of each id of a row, or None if it is not chosen."""
    shown, lot = [], hash(key, row * len(ids))
    for place, (id, mark) in enumerate(zip(ids, marks, strict=True)):
        own = hash(key, row * len(ids) + place)
        lot = lot if kinds[id] & 2 and not mark & 1 else own
        fate = hash(key, own)
        changed = (
            mask_id
            if fate < 0.8 * 2**64
            else id
            if fate < 0.9 * 2**64
            else replacements[fate % len(replacements)]
        )
        shown.append(changed if lot < probability * 2**64 and kinds[id] & 1 and not mark & 2 else None)
    return shown


def merge(symbols, merges):
    """BPE: join the pair that comes first in `merges`, leftmost first, until none is left."""
    ranks, symbols = {tuple(pair): rank for rank, pair in enumerate(merges)}, list(symbols)
    while found := [
        (ranks[pair], at) for at, pair in enumerate(itertools.pairwise(symbols)) if pair in ranks
    ]:
        _, at = min(found)
        symbols[at : at + 2] = [symbols[at] + symbols[at + 1]]
    return symbols


def likeliest(word, scores):
    """Unigram, for a word whose every character is a piece. Of equal sums, the longest last piece wins."""
    best = [(0.0, [])]
    for end in range(1, len(word) + 1):
        ways = [(start, word[start:end]) for start in range(end) if word[start:end] in scores]
        paths = [(scores[piece] + best[start][0], [*best[start][1], piece]) for start, piece in ways]
        best.append(max(paths, key=lambda path: path[0]))
    return best[-1][1]


def find_added(text, contents):
    """The text in parts, where each of `contents`, leftmost and longest, is a part of its own."""
    longest_first = sorted(contents, key=len, reverse=True)
    return [part for part in re.split(f"({'|'.join(map(re.escape, longest_first))})", text) if part]


class _Spelled(str):
    """A number, as JSON spelled it."""


def members(record, keys):
    """Under each key, its items, how many are strings and whether it is a list; and the other keys. Or None."""

    def refuse(constant):
        raise ValueError(constant)

    try:
        hooks = {"parse_int": _Spelled, "parse_float": _Spelled, "parse_constant": refuse}
        pairs = json.loads(record.decode(), object_pairs_hook=tuple, **hooks)
        json.dumps(pairs, ensure_ascii=False).encode()  # which refuses a lone surrogate
    except (ValueError, RecursionError):
        return None
    if not isinstance(pairs, tuple) or _depth([value for _, value in pairs]) > 65:
        return None
    found = []
    for key in keys:
        values = [value for name, value in pairs if name == key]
        if len(values) != 1:
            return None
        items = values[0] if isinstance(values[0], list) else values
        if any(isinstance(item, list | tuple) for item in items):
            return None
        spelled = [item if isinstance(item, str) else json.dumps(item) for item in items]
        found.append((spelled, sum(type(item) is str for item in items), items is not values))
    return found, sorted({name for name, _ in pairs} - set(keys))


def _depth(value):
    if not isinstance(value, list | tuple):
        return 0
    return 1 + max(
        map(_depth, value if isinstance(value, list) else [inner for _, inner in value]), default=0
    )
