"""tok.Translation: two fields of shards become batches for an encoder and a decoder.

Empty and long pairs are found from their lengths when the folder is opened, so the number of rows is exact.
"""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np

from tok.base.arrays import Array, Int64s
from tok.base.errors import TokError, require, require_choice
from tok.loader.order.regimes import Widths
from tok.loader.rows.framing import FramedLines
from tok.loader.rows.rows import Compact, Rows
from tok.loader.rows.sharded import ByShard
from tok.loader.tasks.encoder_decoder import EncoderDecoder, EncoderDecoderRows
from tok.tokens.shards.reader import ShardReader
from tok.vocab.frames import TextFrame


@dataclass(frozen=True)
class Translation(EncoderDecoder):
    """The task of writing the field `target` from the field `source`.

    A pair that is too long is dropped, or with "truncate", cut. With `model=`, both sides get the special tokens that
    the model expects. mBART and NLLB also need `source_lang` and `target_lang`, such as "en_XX" or "eng_Latn".

        task = tok.Translation("en", "es", 128, 128)
        batch = tok.Loader("tok-out/shards", 32, task=task, model=model).next_batch()
    """

    source: str
    target: str
    src_max_sequence_length: int
    tgt_max_sequence_length: int
    _: KW_ONLY
    overflow: str = "drop"
    source_lang: str | None = None
    target_lang: str | None = None

    def __post_init__(self) -> None:
        self.check(self.src_max_sequence_length, self.tgt_max_sequence_length, self.source, self.target)
        require_choice("overflow", self.overflow, ("drop", "truncate"))
        for option, code in self.languages().items():
            require(
                code is None or isinstance(code, str),
                f"{option} cannot be {code!r}",
                "Give one language code as the vocabulary spells it, such as 'en_XX' or 'eng_Latn'.",
            )

    def languages(self) -> dict[str, str | None]:
        return {"source_lang": self.source_lang, "target_lang": self.target_lang}

    def with_plain_frames(self) -> Self:
        return replace(super().with_plain_frames(), source_lang=None, target_lang=None)

    def fields_in(self, data: ShardReader) -> list[int]:
        if len(data.fields) < 2 and self.source != self.target:
            raise TokError(
                f"tok.Translation needs two fields, and {data.path} has only {data.fields[0]!r}",
                f"Run `tok shard --field {self.source} --field {self.target}`.",
            )
        return [data.field_index(self.source), data.field_index(self.target)]

    def bind(self, data: ShardReader, seed: int) -> Rows:
        return _TranslationRows(data, self)


class _TranslationRows(EncoderDecoderRows):
    """A row for each pair that is not dropped."""

    def __init__(self, shards: ShardReader, task: Translation) -> None:
        super().__init__(shards, task)
        self.widths = task.src_max_sequence_length, task.tgt_max_sequence_length
        self._specials = len(self.frames.source.tokens), len(self.frames.target.tokens)
        rooms = [width - specials for width, specials in zip(self.widths, self._specials, strict=True)]
        for side, name in enumerate(("src_max_sequence_length", "tgt_max_sequence_length")):
            require(
                rooms[side] > 0,
                f"{name} {self.widths[side]} leaves no room for text beside the special tokens",
                f"Give {self._specials[side] + 1} or more.",
            )
        self._output_frame = self.frames.output
        dropped, seen = [np.empty(0, np.int64)], 0
        for sources, targets in zip(*map(shards.lengths, self.fields), strict=True):
            empty = (sources == 0) | (targets == 0)
            long = ~empty & ((sources > rooms[0]) | (targets > rooms[1]))
            self.note_lost("empty", seen + np.flatnonzero(empty))
            self.note_lost(
                "too_long" if task.overflow == "drop" else "truncated", seen + np.flatnonzero(long)
            )
            dropped.append(seen + np.flatnonzero(empty | long if task.overflow == "drop" else empty))
            seen += len(sources)
        self.drop(np.concatenate(dropped))
        self.stat_causes = {cause: cause for cause in ("empty", "too_long", "truncated")}

    def lengths(self, rows: Int64s) -> list[Int64s]:
        groups = self.by_shard(self.documents(rows))
        return [
            np.minimum(self.locate(groups, side).lengths + self._specials[side], self.widths[side])
            for side in (0, 1)
        ]

    def gather(self, rows: Int64s, key: int, widths: Widths) -> Compact:
        documents = self.documents(rows)
        groups = self.by_shard(documents)
        source, source_length = self._framed(groups, 0, self.frames.source, widths[0])
        output, output_length = self._framed(groups, 1, self._output_frame, widths[1] + 1)
        return {
            "input": source,
            "input_length": source_length,
            "output": output,
            "output_length": output_length - 1,
            "row": documents,
            **self.columns(groups),
        }

    def _framed(self, groups: ByShard, side: int, frame: TextFrame, width: int) -> tuple[Array, Array]:
        """Return a line for each text of one side, cut to fit in the frame, and the lengths of those lines."""
        text = self.locate(groups, side)
        lines = FramedLines(frame, width, [np.minimum(text.lengths, width - len(frame.tokens))])
        return lines.tokens(self, [text], self.stored[side].dtype), lines.lengths
