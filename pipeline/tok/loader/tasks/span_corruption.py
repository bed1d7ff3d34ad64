"""tok.SpanCorruption: shards become T5's inputs and targets (Raffel et al., 2020).

It hides 15% of the tokens, in spans of three on average. How many are hidden follows from a row's length alone, so
the widths are known before any token is read, and only where the spans lie is random.
"""

import functools
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from tok.base.account import Account
from tok.base.arrays import Array, Int64s, offsets_of, positions_within
from tok.base.errors import TokError, require, require_integer
from tok.base.hashing import hashes, key_of, permute
from tok.loader.order.regimes import Widths
from tok.loader.rows.rows import Compact, Rows
from tok.loader.tasks.encoder_decoder import EncoderDecoder, EncoderDecoderRows, Frames
from tok.tokens.shards.reader import ShardReader
from tok.vocab.frames import TextFrame

DENSITY, MEAN_SPAN = 0.15, 3
DOCUMENTS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class SpanCorruption(EncoderDecoder):
    """The task of writing the spans that sentinels hide.

    Documents are cut into rows that fill the encoder; `pack_sequences` first joins them in groups.

        task = tok.SpanCorruption(512, 114)
        batch = tok.Loader("tok-out/shards", 32, task=task, model=model).next_batch()
    """

    src_max_sequence_length: int
    tgt_max_sequence_length: int
    _: KW_ONLY
    field: str | None = None
    pack_sequences: bool = False
    num_documents_to_concatenate: int = 128

    def __post_init__(self) -> None:
        self.check(self.src_max_sequence_length, self.tgt_max_sequence_length, self.field)
        require_integer("src_max_sequence_length", self.src_max_sequence_length, 2)
        require_integer("num_documents_to_concatenate", self.num_documents_to_concatenate, 1)
        noise, spans = _noise(raw_length(self.src_max_sequence_length, self.source_eos))
        needed = int(noise + spans) + 1  # the hidden tokens, their sentinels and the end token
        require(
            needed <= self.tgt_max_sequence_length,
            f"an encoder of {self.src_max_sequence_length} tokens gives targets of {needed}",
            f"Raise tgt_max_sequence_length to {needed}.",
        )

    def fields_in(self, data: ShardReader) -> list[int]:
        return [data.field_index(self.field)]

    def bind(self, data: ShardReader, seed: int) -> Rows:
        return _CorruptedRows(data, self, seed)


def _noise(lengths: Any) -> tuple[Array, Array]:
    """Return how many tokens are hidden, and in how many spans. A lone token is not hidden."""
    noise = np.minimum(np.maximum(np.rint(lengths * DENSITY), 1), lengths - 1).astype(np.int64)
    return noise, np.maximum(np.rint(noise / MEAN_SPAN), 1).astype(np.int64)


def raw_length(encoder_length: int, with_end: bool = False) -> int:
    """Return the fewest tokens, from `encoder_length` up, that fill the encoder but for the place of an end token."""
    lengths = np.arange(encoder_length, 2 * encoder_length + 2)
    noise, spans = _noise(lengths)
    fewest = np.argmax(lengths - noise + spans + 1 >= encoder_length)
    if with_end and (lengths - noise + spans)[fewest] == encoder_length:
        return encoder_length - 1  # in an encoder this short, hiding frees no place
    return int(lengths[fewest])


def _raw_length_within(widths: Widths, frames: Frames) -> int:
    """Return the tokens of text in a full row. It has fewer where the frames hold more than an end token."""
    source_specials, target_specials = len(frames.source.tokens), len(frames.target.tokens)
    raw = raw_length(widths[0] - max(source_specials - 1, 0), with_end=source_specials > 0)
    while raw > 1 and sum(_noise(raw)) + target_specials > widths[1]:
        raw -= 1
    require(
        raw > 1 or max(source_specials, target_specials) == 1,
        f"the lengths {widths[0]} and {widths[1]} leave no room for a span beside the special tokens",
        f"Give at least {source_specials + 2} and {target_specials + 2}.",
    )
    return raw


def _random_runs(totals: Int64s, counts: Int64s, lots: Array) -> Int64s:
    """Return, for each row in turn, `counts` lengths above 0 that add up to its total, all in one array."""
    places = np.arange(1, lots.shape[1] + 1, dtype=np.uint64)
    bits = np.uint64(lots.shape[1].bit_length())
    # Each possible cut draws a lot, with its place in the low bits. The lowest lots win.
    drawn = np.where(places < totals[:, None].astype(np.uint64), lots >> bits << bits | places, ~np.uint64(0))
    most = int(counts.max())
    low_bits = (np.uint64(1) << bits) - np.uint64(1)
    cuts = (np.sort(drawn, axis=1)[:, :most] & low_bits).astype(np.int64)
    cuts = np.sort(np.where(np.arange(most) < counts[:, None] - 1, cuts, totals[:, None]), axis=1)
    runs: Int64s = np.diff(cuts, axis=1, prepend=0)[np.arange(most) < counts[:, None]]
    return runs


def _framed(texts: Array, frame: TextFrame, lengths: Int64s, width: int) -> Array:
    """Return a line for each of the texts, which lie back to back. `lengths` count the frame too."""
    before, after = frame.before, frame.after
    lines, ends = np.zeros((len(lengths), width), texts.dtype), lengths[:, None] - len(after)
    lines[:, : len(before)] = before
    lines[:, len(before) :][np.arange(len(before), width) < ends] = texts
    lines[np.arange(len(lines))[:, None], ends + np.arange(len(after))] = after
    return lines


class _CorruptedRows(EncoderDecoderRows):
    """Rows cut from the stream of all documents. None crosses the end of a document, or of a group of them."""

    def __init__(self, shards: ShardReader, task: SpanCorruption, seed: int) -> None:
        super().__init__(shards, task, with_columns=False)
        self.widths = task.src_max_sequence_length, task.tgt_max_sequence_length
        self._raw = _raw_length_within(self.widths, self.frames)
        self._sentinels = np.array(shards.vocab_of(self.fields[0]).sentinel_ids, np.int64)
        needed = int(_noise(self._raw)[1])
        if len(self._sentinels) < needed:
            raise TokError(
                f"an encoder of {self.widths[0]} tokens needs {needed} sentinels, "
                f"and the vocabulary of {shards.path} has {len(self._sentinels)}",
                f"Run `tok vocab --extra-ids {max(100, needed)}`, then `tok shard --force`.",
            )
        # Groups are drawn by the seed alone, so that every epoch has the same number of rows.
        self._key = key_of("document groups", seed) if task.pack_sequences else None
        lengths = np.concatenate([np.empty(0, np.int64), *shards.lengths(self.fields[0])])
        self._edges = offsets_of(lengths if self._key is None else lengths[permute(self._key, len(lengths))])
        group = task.num_documents_to_concatenate if task.pack_sequences else 1
        self._groups = np.append(self._edges[:-1:group], self._edges[-1])
        self._first_rows = offsets_of(-(-np.diff(self._groups) // self._raw))
        self.count = int(self._first_rows[-1])
        self.note_lost("empty", np.flatnonzero(lengths == 0))
        self.stat_causes = {"empty": "empty"}
        self._group = group

    @functools.cached_property
    def _placed(self) -> tuple[int, int]:
        """How many documents lie in some row, and how many of those lie in several."""
        kept = cut = 0
        for first in range(0, len(self.shards), DOCUMENTS_AT_ONCE):
            edges = self._edges[first : first + DOCUMENTS_AT_ONCE + 1]
            filled = np.flatnonzero(np.diff(edges))
            group_starts = self._groups[(first + filled) // self._group]
            first_rows, last_rows = (
                np.stack([edges[filled], edges[filled + 1] - 1]) - group_starts
            ) // self._raw
            kept, cut = kept + len(filled), cut + int(np.count_nonzero(last_rows > first_rows))
        return kept, cut

    def account(self) -> Account:
        return self.account_keeping(*self._placed)

    def _ranges(self, rows: Int64s) -> tuple[Int64s, Int64s]:
        """Return each row's start and length in the stream of all documents."""
        groups = self._first_rows.searchsorted(rows, "right") - 1
        starts = self._groups[groups] + (rows - self._first_rows[groups]) * self._raw
        return starts, np.minimum(self._groups[groups + 1] - starts, self._raw)

    def lengths(self, rows: Int64s) -> list[Int64s]:
        lengths = self._ranges(rows)[1]
        noise, spans = _noise(lengths)
        sentinels = np.where(noise > 0, spans, 0)
        source, target, _ = self.frames
        return [lengths - noise + sentinels + len(source.tokens), noise + spans + len(target.tokens)]

    def _text(self, starts: Int64s, lengths: Int64s) -> tuple[Array, Int64s]:
        """Return the rows' tokens back to back, and the document in which each row begins."""
        firsts = self._edges.searchsorted(starts, "right") - 1
        counts = self._edges.searchsorted(starts + lengths) - firsts
        owners = np.repeat(np.arange(len(starts)), counts)
        places = firsts[owners] + positions_within(counts)
        documents = places if self._key is None else permute(self._key, len(self.shards), places)
        begins = np.maximum(self._edges[places], starts[owners])
        sizes = np.minimum(self._edges[places + 1], (starts + lengths)[owners]) - begins
        located = self.locate(self.by_shard(documents), 0)
        text = np.empty(int(lengths.sum()), self.stored[0].dtype)
        located = located._replace(starts=located.starts + begins - self._edges[places])
        self.copy(text, located, sizes, offsets_of(sizes)[:-1])
        return text, documents[offsets_of(counts)[:-1]]

    def gather(self, rows: Int64s, key: int, widths: Widths) -> Compact:
        starts, lengths = self._ranges(rows)
        text, documents = self._text(starts, lengths)
        noise, spans = _noise(lengths)
        base, longest = rows[:, None] * 2 * self._raw, int(lengths.max())
        kept_runs = _random_runs(lengths - noise, spans, hashes(key, base + np.arange(longest)))
        noise_runs = _random_runs(
            noise, spans, hashes(key, base + self._raw + np.arange(max(1, noise.max())))
        )
        runs = np.stack((kept_runs, noise_runs), axis=1).reshape(-1)
        hidden = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
        firsts, sentinels = offsets_of(runs)[:-1], self._sentinels[positions_within(spans)]

        def with_sentinels(visible: Array, at: Int64s, ids: Int64s) -> Array:
            """Return the text with each run that is not visible replaced by its sentinel."""
            marked = text.copy()
            marked[at], visible[at] = ids, True
            return marked[visible]

        source_length, target_length = self.lengths(rows)
        real = noise_runs > 0
        inputs = with_sentinels(~hidden, firsts[1::2][real], sentinels[real])
        source = _framed(inputs, self.frames.source, source_length, widths[0])
        targets = with_sentinels(hidden, firsts[::2], sentinels)
        output = _framed(targets, self.frames.output, target_length + 1, widths[1] + 1)
        return {
            "input": source,
            "input_length": source_length.astype(np.int32),
            "output": output,
            "output_length": target_length.astype(np.int32),
            "row": documents,
        }
