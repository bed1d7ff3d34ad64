"""Fits tok.Translation and tok.SpanCorruption to `model=`, or refuses the model.

The vocabulary gives the frame of both sides, and the model gives the token with which its decoder starts. Where each
class takes that from is in a table, which tests/integration/test_encoder_decoders.py holds to the models themselves.
"""

import dataclasses
import functools
import sys
from typing import Any

from tok.base.errors import TokError, require
from tok.base.labels import NO_LABEL
from tok.base.progress import warn
from tok.loader.integrations.architectures.given import GivenModel, config_of
from tok.loader.rows.rows import Rows
from tok.loader.tasks.encoder_decoder import LAST, EncoderDecoder, EncoderDecoderRows
from tok.vocab.vocabulary import Vocab

USUAL = "decoder_start_token_id"
# For each class, the value of its config that starts the decoder, or LAST if the last label does.
STARTS = {
    "BartForConditionalGeneration": USUAL,
    "BigBirdPegasusForConditionalGeneration": USUAL,
    "BlenderbotForConditionalGeneration": USUAL,
    "BlenderbotSmallForConditionalGeneration": USUAL,
    "EncoderDecoderModel": USUAL,
    "FSMTForConditionalGeneration": LAST,
    "LEDForConditionalGeneration": USUAL,
    "LongT5ForConditionalGeneration": USUAL,
    "M2M100ForConditionalGeneration": USUAL,
    "MBartForConditionalGeneration": LAST,
    "MT5ForConditionalGeneration": USUAL,
    "MarianMTModel": USUAL,
    "MvpForConditionalGeneration": USUAL,
    "NllbMoeForConditionalGeneration": USUAL,
    "PLBartForConditionalGeneration": LAST,
    "PegasusForConditionalGeneration": USUAL,
    "PegasusXForConditionalGeneration": USUAL,
    "ProphetNetForConditionalGeneration": USUAL,
    "SwitchTransformersForConditionalGeneration": USUAL,
    "T5ForConditionalGeneration": USUAL,
    "T5Gemma2ForConditionalGeneration": "decoder.bos_token_id",
    "T5GemmaForConditionalGeneration": "decoder.bos_token_id",
    "UMT5ForConditionalGeneration": USUAL,
}
BY_HAND = "If you know what it needs, leave model= out, and give the task add_special_tokens=True and decoder_start=."
TRIAL_LABELS = [1 << 30, (1 << 30) + 1]  # no model pads with these


def framed_for(model: Any, task: EncoderDecoder) -> EncoderDecoder:
    """Return the task with the options that frame both sides for this model."""
    given, config = GivenModel(model), config_of(model)
    require(
        getattr(config, "is_encoder_decoder", False),
        f"tok.{type(task).__name__} is for a model with an encoder and a decoder, and {given.name} is not one",
        "Give a decoder packed rows with tok.Causal, and an encoder tok.Masked or tok.Documents.",
    )
    start = _start_of(given, config)
    _try_own_shift(given, start)
    require(
        task.decoder_start in (None, start),
        f"decoder_start is {task.decoder_start!r}, and that of {given.name} is {start!r}",
        "Leave it out, or change the model's config.",
    )
    require(
        task.labels_pad_id == NO_LABEL,
        f"labels_pad_id is {task.labels_pad_id}, and the loss of {given.name} passes over only {NO_LABEL}",
        f"Leave it out. {BY_HAND}",
    )
    pad = getattr(config, "pad_token_id", None)
    require(
        task.input_pad_id is None or pad in (None, task.input_pad_id),
        f"input_pad_id is {task.input_pad_id}, and {given.name} pads with {pad}",
        "Leave it out, or change the model's config.",
    )
    return dataclasses.replace(task, add_special_tokens=True, decoder_start=start)


def _start_setting(model: GivenModel) -> str:
    """Return the table's entry for the model, or raise if it has none."""
    kind = model.encoder_decoder_class()
    if kind is not None and kind.__name__ in STARTS:
        return STARTS[kind.__name__]
    cause = f"tok does not know how {model.name} starts its decoder"
    if model.is_remote():
        raise TokError(f"{cause}, since it has remote code", BY_HAND)
    as_config = "If it takes the same batch as its config's usual model, pass model=model.config. "
    raise TokError(cause, as_config + BY_HAND if model.parts else BY_HAND)


def _start_of(model: GivenModel, config: Any) -> int | str:
    """Return the id that starts the model's decoder, or LAST."""
    setting = _start_setting(model)
    if setting == LAST:
        return LAST
    start = functools.reduce(lambda owner, name: getattr(owner, name, None), setting.split("."), config)
    require(
        start is not None,
        f"the config of {model.name} has no {setting}, without which it can neither shift labels nor generate",
        "Set it to a special token of the vocabulary. T5 starts with vocab.pad_id, and BART with vocab.eos_id.",
    )
    return int(start)


def _try_own_shift(model: GivenModel, start: int | str) -> None:
    """Raise if the model turns labels into other inputs than the table says, as a subclass may."""
    shift = getattr(model.parts[0], "prepare_decoder_input_ids_from_labels", None) if model.parts else None
    if shift is None:
        return
    first, last = TRIAL_LABELS
    expected = [last if start == LAST else start, first]
    if shift(labels=sys.modules["torch"].tensor([TRIAL_LABELS])).tolist() != [expected]:
        raise TokError(f"{model.name} makes its decoder's inputs in a way of its own", BY_HAND)


def check_special_ids(model: Any, rows: Rows) -> None:
    """Raise if the config's pad, end or start id is not that of the targets. The error names all of them at once."""
    if not isinstance(rows, EncoderDecoderRows):
        return
    config, vocab, frames = config_of(model), rows.shards.vocab_of(rows.fields[-1]), rows.frames
    pad, end = rows.facts["pad ids"][1], frames.target.after[0]
    wrong = []
    for name, ours in (("pad_token_id", pad), ("eos_token_id", end)):
        theirs = getattr(config, name, None)
        if theirs is not None and ours not in (theirs if isinstance(theirs, list) else [theirs]):
            wrong.append((name, theirs, ours))
    if frames.start not in vocab.special_ids or frames.start == vocab.unk_id:
        wrong.append((_start_setting(GivenModel(model)), frames.start, end))
    if wrong:
        found = ", and ".join(f"{name} is {_shown(theirs, vocab)}" for name, theirs, _ in wrong)
        right = ", ".join(f"{name}={ours}" for name, _, ours in wrong)
        raise TokError(
            f"the model's config contradicts the data: its {found}",
            f"Shard with the model's own vocabulary, or build the model with {right}.",
        )
    if (generates_from := getattr(config, USUAL, None)) not in (None, frames.start):
        warn(
            f"the decoder learns to start with {_shown(frames.start, vocab)}, and the config's {USUAL} is "
            f"{_shown(generates_from, vocab)}; pass {USUAL}={frames.start} to generate()"
        )


def _shown(token: Any, vocab: Vocab) -> str:
    """Return an id with its piece, if it has one."""
    return f"{token} ({vocab.pieces[token]!r})" if token in range(len(vocab)) else str(token)
