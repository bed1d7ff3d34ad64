"""What the core needs to run a vocabulary: the steps that prepare text, a splitter and a model.

An assembly only describes them, so choosing an engine builds nothing.
"""

from collections.abc import Callable
from functools import partial

import msgspec

from tok import _native
from tok.vocab.definition import Definition
from tok.vocab.files.tokenizer_json import Component

MakeStep = Callable[[], _native.Step]
MOST_BPE_IDS = 2**21 - 1


class Assembly(msgspec.Struct, frozen=True):
    """The functions that make one vocabulary's steps, splitter and model in the core."""

    normalizing: list[MakeStep]  # added tokens are looked for before these, and after them
    pre_splitting: list[MakeStep]
    build: Callable[[], tuple[_native.Splitter, _native.Model]]


class Lacking(Exception):
    """An error whose text names a part of a tokenizer.json that the core does not have."""


def lacking(kind: str, component: Component) -> Lacking:
    """Return the error for a component that the core does not have, with its settings in short."""
    settings = {key: value for key, value in component.items() if key != "type"}
    detail = msgspec.json.encode(settings).decode() if settings else ""
    shortened = detail if len(detail) <= 120 else f"{detail[:120]}..."
    return Lacking(f"the {kind} {component.get('type')} {shortened}".rstrip())


def looks_at_normalized(definition: Definition) -> bool:
    """Return whether added tokens are looked for in normalized text.

    If none is, the core may normalize in another way, as long as that leads to the same ids.
    """
    return any(
        token.normalized and (definition.parse_special or not token.special)
        for token in definition.file.added.values()
    )


def normalizer_step(component: Component) -> MakeStep:
    """Return the function that makes the core's step for one normalizer, or raise Lacking."""
    kind, pattern = component.get("type"), component.get("pattern", {})
    if kind == "NFC":
        return _native.nfc
    if kind == "Precompiled" and component["precompiled_charsmap"]:
        return partial(_precompiled, component["precompiled_charsmap"])
    if kind == "Prepend" and component["prepend"]:
        return partial(_native.prepend, component["prepend"], False, False)
    if kind == "Replace" and pattern.get("String"):
        return partial(_native.replace, pattern["String"], component["content"])
    if kind == "Replace" and pattern.get("Regex") == " {2,}":
        return partial(_native.collapse_spaces, component["content"])
    if kind == "Strip":
        return partial(_native.strip, component["strip_left"], component["strip_right"])
    raise lacking("normalizer", component)


def _precompiled(charsmap: str) -> _native.Step:
    return _native.precompiled(msgspec.convert(charsmap, bytes))


def bpe_model(definition: Definition, byte_level: bool) -> Callable[[], _native.Bpe]:
    """Return the function that makes the core's BPE model, or raise Lacking."""
    file, model = definition.file, definition.file.spec.model
    if model.continuing_subword_prefix or model.end_of_word_suffix:
        raise Lacking("BPE with a continuing_subword_prefix or an end_of_word_suffix")
    if file.model_pieces.id_limit > MOST_BPE_IDS:
        raise Lacking(f"BPE with more than {MOST_BPE_IDS:,} ids")
    unknown_id = None if model.unk_token is None else file.model_pieces.find(model.unk_token)
    if model.unk_token is not None and unknown_id is None:
        raise Lacking("BPE whose unk_token is not one of its pieces")
    build = partial(
        _native.Bpe,
        file.model_pieces,
        memoryview(model.merges),
        byte_level=byte_level,
        ignore_merges=bool(model.ignore_merges),
        byte_fallback=bool(model.byte_fallback),
        fuse_unknown=bool(model.fuse_unk),
        unknown_id=unknown_id,
    )
    return lambda: file.built_model(byte_level, build)
