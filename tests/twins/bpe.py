"""The BPE learner on one page, with everything counted anew at each step."""

import collections
import itertools

LONGEST_PIECE = 256
BYTES = [bytes([byte]) for byte in range(256)]


def six_leading_bits(count):
    shift = max(0, count.bit_length() - 6)
    return count >> shift << shift


def merged(tokens, pair):
    result = []
    for token in tokens:
        if result and (result[-1], token) == pair:
            result[-1] += token
        else:
            result.append(token)
    return result


def choose(counts, splits, symbols, size, min_count, forbidden, takes_words=True):
    """Go on from these pieces and splits. Return all pieces by id, and the pairs that were merged."""
    weights = {word: six_leading_bits(count) for word, count in counts.items() if count >= min_count}
    splits = {word: splits[word] for word in weights}
    symbols, whole, pairs = list(symbols), [], []
    while len({*symbols, *whole}) < size:
        savings = collections.Counter()
        for word, tokens in splits.items():
            for pair in set(itertools.pairwise(tokens)):
                savings[pair] += weights[word] * (len(tokens) - len(merged(tokens, pair)))
        # The least is the best: most tokens saved, then a pair before a word, then the earliest.
        offers = [
            (-saving, "pair", symbols.index(left), symbols.index(right), left + right)
            for (left, right), saving in savings.items()
        ]
        if takes_words:
            offers += [(-(weights[word] - 1) * (len(splits[word]) - 1), "word", word) for word in splits]
        offers = [o for o in offers if o[0] < 0 and len(o[-1]) <= LONGEST_PIECE and o[-1] not in forbidden]
        if not offers:
            break
        _, kind, *parts, piece = min(offers)
        if kind == "word":
            whole.append(piece)
            weights[piece] = 1
        else:
            pair = tuple(symbols[index] for index in parts)
            symbols.append(piece)
            pairs.append(pair)
            splits = {word: merged(tokens, pair) for word, tokens in splits.items()}
    return list(dict.fromkeys([*symbols, *whole])), pairs


def learn(counts, size, min_count=1, forbidden=()):
    """From {word: count} to the pieces by id, and the merges in order."""
    splits = {word: [BYTES[byte] for byte in word] for word in counts}
    pieces, _ = choose(counts, splits, BYTES, size, min_count, forbidden)
    ranks = {piece: rank for rank, piece in enumerate(pieces)}
    halves = [split(piece, ranks, fewest=2) for piece in pieces]
    return pieces, [tuple(tokens) for tokens in halves if len(tokens) == 2]


def split(word, ranks, fewest=1):
    """Merge the neighbours that spell the earliest piece, from the left, for as long as there are any."""
    tokens = [BYTES[byte] for byte in word]
    while len(tokens) > fewest:
        found = [(ranks[a + b], at) for at, (a, b) in enumerate(itertools.pairwise(tokens)) if a + b in ranks]
        if not found:
            break
        _, at = min(found)
        tokens[at : at + 2] = [tokens[at] + tokens[at + 1]]
    return tokens


def encode(word, ranks):
    return [word] if word in ranks else split(word, ranks)
