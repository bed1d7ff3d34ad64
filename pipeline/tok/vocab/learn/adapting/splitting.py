"""How each family splits the text of a piece that it does not have. Pruning asks that of a piece before it goes."""

import itertools
import math
from collections.abc import Container, Mapping

from tok.vocab.files.tokenizer_json import Merge


def last_merge(piece: str, ranks: Mapping[Merge, int]) -> list[str]:
    """Return the two parts that BPE joins last into a piece, or more if its merges never get that far."""
    parts, no_rank = list(piece), itertools.repeat(math.inf)
    while len(parts) > 2:
        found = list(map(ranks.get, itertools.pairwise(parts), no_rank))
        best = min(found)
        if best == math.inf:
            break
        at = found.index(best)
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return parts


def longest_match(piece: str, pieces: Container[str], prefix: str) -> list[str] | None:
    """Return the other pieces into which WordPiece splits a piece's text, or None if it cannot."""
    is_inner = piece.startswith(prefix) and piece != prefix
    mark, rest = (prefix, piece.removeprefix(prefix)) if is_inner else ("", piece)
    parts = []
    while rest:
        starts = (mark + rest[:end] for end in range(len(rest), 0, -1))
        part = next((start for start in starts if start in pieces and start != piece), None)
        if part is None:
            return None
        parts.append(part)
        mark, rest = prefix, rest[len(part) - len(mark) :]
    return parts


def best_path(piece: str, scores: Mapping[str, float]) -> list[str]:
    """Return the other pieces with the highest sum of scores that spell a piece. Its characters must be pieces."""
    paths: list[tuple[float, list[str]]] = [(0.0, [])]  # by the number of characters that they spell
    for end in range(1, len(piece) + 1):
        ways = []
        for (score, parts), start in zip(paths, range(end), strict=True):
            last = piece[start:end]
            if last in scores and last != piece:
                ways.append((score + scores[last], [*parts, last]))
        paths.append(max(ways, key=lambda way: way[0]))
    return paths[-1][1]
