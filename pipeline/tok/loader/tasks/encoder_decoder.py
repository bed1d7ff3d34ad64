"""Makes the batch that translation and span corruption share.

Their rows give an input and a framed output. The decoder's inputs and its labels are that output, one token apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tok.base.errors import require, require_choice, require_integer
from tok.loader.devices.device import Batch
from tok.loader.devices.ops import Ops
from tok.loader.order.buckets import Buckets, check_buckets
from tok.loader.rows.rows import Compact, Rows
from tok.loader.rows.sharded import DocumentRows
from tok.loader.tasks.language_codes import with_language
from tok.loader.tasks.task import Arranged, BatchSpec, Task, as_gathered, needs_token
from tok.tokens.shards.reader import ShardReader
from tok.vocab.frames import TextFrame, frame_of
from tok.vocab.vocabulary import definition_of

LAST = "last"  # as decoder_start: the last token of the labels, which is where mBART has its language code


@dataclass(frozen=True, kw_only=True)
class EncoderDecoder(Task):
    """A task whose rows have an `input` and an `output`, which is the target between its start and end tokens."""

    buckets: Buckets = None
    pad_to: str = "max"
    dynamic_loss_weight: bool = False
    input_pad_id: int | None = None
    labels_pad_id: int = -100
    source_eos: bool = False
    # `model=` sets these two.
    add_special_tokens: bool = False  # whether each side gets its tokenizer's frame
    decoder_start: int | str | None = None  # an id, or LAST

    KIND = "shards"
    KEYS = ("input_ids", "attention_mask", "decoder_input_ids", "decoder_attention_mask", "labels")
    OTHER_KEYS = ("decoder_input_length", "loss_weight")

    def check(self, source_length: int, target_length: int, *fields: str | None) -> None:
        for name in fields:
            require(
                name is None or isinstance(name, str), f"a field cannot be {name!r}", "Give one field's name."
            )
        require_integer("src_max_sequence_length", source_length, 2 if self.source_eos else 1)
        require_integer("tgt_max_sequence_length", target_length, 2)
        check_buckets(self.buckets)
        require_choice("pad_to", self.pad_to, ("max", "bucket"))
        if self.decoder_start not in (None, LAST):
            require(
                not isinstance(self.decoder_start, str),
                f"decoder_start cannot be {self.decoder_start!r}",
                f"Give a token's id, or {LAST!r}.",
            )
            require_integer("decoder_start", self.decoder_start, 0)

    def languages(self) -> dict[str, str | None]:
        """Return the language code of each side, by the name of its option."""
        return {"source_lang": None, "target_lang": None}

    def with_plain_frames(self) -> Self:
        """Return the task as it runs without `model=`."""
        return replace(self, add_special_tokens=False, decoder_start=None)

    def default_keys(self, for_transformers: bool) -> tuple[str, ...]:
        if self.dynamic_loss_weight and not for_transformers:
            return (*self.KEYS, "loss_weight")
        return self.KEYS

    def describe(self, keys: Sequence[str]) -> BatchSpec:
        arrange = _with_loss_weight if "loss_weight" in keys else as_gathered
        return BatchSpec(self.buckets, pads_to_bucket=self.pad_to == "bucket", arrange=arrange)

    def finish(self, ops: Ops, compact: Batch, keys: Sequence[str], rows: Rows) -> Batch:
        source, output = compact["input"], compact["output"]
        source_length, length = compact["input_length"], compact["output_length"]
        source_pad, target_pad = rows.facts["pad ids"]
        batch = {
            "input_ids": ops.padded(source, source_length, source_pad),
            "attention_mask": ops.mask(source_length, source.shape[1]),
            "decoder_input_ids": ops.padded(output[:, :-1], length, target_pad),
            "decoder_attention_mask": ops.mask(length, output.shape[1] - 1),
            "labels": ops.padded(output[:, 1:], length, self.labels_pad_id),
        }
        if "decoder_input_length" in keys:
            batch["decoder_input_length"] = ops.longs(length[:, None])
        return batch


class Frames(NamedTuple):
    """The special tokens of a row."""

    source: TextFrame
    target: TextFrame  # of the labels
    start: int  # the decoder's first input

    @property
    def output(self) -> TextFrame:
        return replace(self.target, items=((self.start, 0), *self.target.items))


class EncoderDecoderRows(DocumentRows):
    """The rows of an `EncoderDecoder` task, whose first field is the source and whose last is the target."""

    def __init__(self, shards: ShardReader, task: EncoderDecoder, with_columns: bool = True) -> None:
        super().__init__(shards, task.fields_in(shards), with_columns)
        self.frames = self._frames_for(task)
        self.frame = self.frames.output.ends
        self.sides = {"input": (0, 0), "output": (1, 1)}
        own_pads = (
            self.stored[0].ids.get("pad", 0),
            self.stored[-1].ids.get("pad", self.frames.target.ends[1]),
        )
        self.facts["pad ids"] = own_pads if task.input_pad_id is None else (task.input_pad_id,) * 2
        if task.add_special_tokens:
            self.facts["special tokens"] = self.frames

    def _frames_for(self, task: EncoderDecoder) -> Frames:
        fields = self.fields[0], self.fields[-1]
        source, target = (
            self._frame_of(task, field, option, code)
            for field, (option, code) in zip(fields, task.languages().items(), strict=True)
        )
        if task.source_eos:
            source = self._ended(task, source, fields[0])
        target = self._ended(task, target, fields[1])  # or the model would never learn to stop
        return Frames(source, target, self._start_of(task, target))

    def _frame_of(self, task: EncoderDecoder, field: int, option: str, code: str | None) -> TextFrame:
        if task.add_special_tokens:
            vocab = self.shards.vocab_of(field)
            return with_language(frame_of(definition_of(vocab), texts=1), vocab, option, code)
        require(
            code is None,
            f"{option} is part of the tokenizer's frame, which the task adds only for a model",
            "Pass model= to the loader or the dataset.",
        )
        return TextFrame()

    def _ended(self, task: EncoderDecoder, frame: TextFrame, field: int) -> TextFrame:
        """Return the frame with the end token after the text, unless some token is there."""
        if frame.ends[1] is not None:
            return frame
        end = needs_token(self.shards.framing_ids(field), "eos", "an end token", task, self.shards)
        return replace(frame, items=(*frame.items, (end, 0)))

    def _start_of(self, task: EncoderDecoder, target: TextFrame) -> int:
        if task.decoder_start is None:
            require(
                not task.add_special_tokens,
                "add_special_tokens needs decoder_start",
                f"Give the id with which the decoder starts, or {LAST!r}. Or pass model=, which sets both.",
            )
            ids = self.shards.framing_ids(self.fields[-1])
            return ids.get("bos", ids["pad"])  # T5 has no start token, and starts with pad
        start = target.tokens[-1] if task.decoder_start == LAST else int(task.decoder_start)
        require(
            start < self.stored[-1].size,
            f"the decoder starts with {start}, and the vocabulary of {self.shards.path} has no such id",
            "Shard with the model's own vocabulary, or give the model a decoder_start_token_id from this one.",
        )
        return start


def _with_loss_weight(compact: Compact, rows: Rows) -> Arranged:
    """Return the batch with a weight on each line: its number of rows over its number of target tokens."""
    lines, tokens = len(compact["output_length"]), int(compact["output_length"].sum())
    compact["loss_weight"] = np.full((lines, 1), lines / tokens if tokens else 0, np.float32)
    return compact, {}
