"""Turning the tokenizer.json that `tokenizers` 1.0 writes, of version 2.0, into the one that 0.23 writes.

The two describe the same steps. The newer file spreads ByteLevel and Metaspace over three keys, and has only ids in
its post-processor. Both releases read the older, so the rest of tok knows no other.
"""

from typing import Any

import msgspec

from tok.base.errors import TokError
from tok.vocab.engines.patterns import PATTERNS
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.files.tokenizer_json import Component, flattened

BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
DEFAULTS: dict[str, Component] = {"ByteLevel": BYTE_LEVEL, "Split": {"behavior": "Isolated", "invert": False}}
ANY_LENGTH = 2**31 - 1  # of a word of WordPiece


def in_first_format(file: TokenizerFile) -> TokenizerFile:
    """Return a file of version 2.0 as one of version 1.0, and any other as it is."""
    if file.spec.version != "2.0":
        return file
    spec, whole = file.spec, msgspec.json.decode(file.source, type=dict[str, msgspec.Raw])
    model: dict[str, Any] = msgspec.json.decode(whole["model"], type=dict[str, msgspec.Raw])
    is_byte_level = msgspec.json.decode(model.pop("byte_level", b"false"))
    if spec.model.is_wordpiece and spec.model.max_input_chars_per_word is None:
        model["max_input_chars_per_word"] = ANY_LENGTH
    piece_normalizer = msgspec.json.decode(whole.get("piece_normalizer", b"null"))
    splitting = _splitting(_steps(spec.pre_tokenizer), piece_normalizer, is_byte_level)
    if splitting is None:
        raise TokError(
            f"tok cannot run the piece normalizer of {file.shown} together with its pre-tokenizer",
            "Give a tokenizer.json that `tokenizers` 0.23 can read.",
        )
    older = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": list(file.added.values()),
        "normalizer": _joined("normalizers", _steps(spec.normalizer, with_defaults=False)),
        "pre_tokenizer": _joined("pretokenizers", splitting),
        "post_processor": spec.post_processor and _with_named_tokens(spec.post_processor, file.pieces),
        "decoder": _joined("decoders", _steps(spec.decoder)),
        "model": model,
    }
    return TokenizerFile(msgspec.json.encode(older), file.shown)


def _steps(component: Component | None, with_defaults: bool = True) -> list[Component]:
    """Return a component's steps, with bare regular expressions and the settings that the newer file leaves out."""
    steps = []
    for step in flattened(component):
        if with_defaults:
            step = DEFAULTS.get(step["type"], {}) | step
        match step:
            case {"pattern": {"Regex": {"pattern": regex}}}:
                step = step | {"pattern": {"Regex": regex}}
        steps.append(step)
    return steps


def _joined(key: str, steps: list[Component]) -> Component | None:
    return {"type": "Sequence", key: steps} if len(steps) > 1 else next(iter(steps), None)


def _splitting(
    steps: list[Component], piece_normalizer: Component | None, is_byte_level: bool
) -> list[Component] | None:
    """Return the pre-tokenizer's steps with ByteLevel and Metaspace among them, or None if no steps do the same."""
    if is_byte_level:
        as_gpt2 = steps[-1:] == [_split({"Regex": PATTERNS["gpt2"].regex}, "Isolated")]
        steps = [*(steps[:-1] if as_gpt2 else steps), BYTE_LEVEL | {"use_regex": as_gpt2}]
    match piece_normalizer:
        case None:
            return steps
        case {"type": "PrefixSpace"} if is_byte_level and len(steps) == 1:
            return [steps[0] | {"add_prefix_space": True}]
        case {"type": "Metaspace", "replacement": mark, "prepend": scheme, "whitespace_match": spaces}:
            splits = steps[:1] == [_split({"String": mark}, "MergedWithNext")]
            metaspace = {"type": "Metaspace", "replacement": mark, "prepend_scheme": scheme, "split": splits}
            steps = [metaspace, *(steps[1:] if splits else steps)]
            if spaces == "only_space":
                return steps
            if splits and scheme == "always":
                return [{"type": "WhitespaceSplit"}, *steps]
    return None


def _split(pattern: dict[str, str], behavior: str) -> Component:
    return {"type": "Split", "pattern": pattern, "behavior": behavior, "invert": False}


def _with_named_tokens(processor: Component, pieces: list[str]) -> Component:
    """Return the TemplateProcessing with a named token in the place of each id."""
    templates: dict[str, list[Any]] = {"single": [], "pair": []}
    tokens = {}
    for key, template in templates.items():
        for item in processor[key]:
            type_id = item.get("type_id", 0)
            if "seq" in item:
                template.append({"Sequence": {"id": item["seq"], "type_id": type_id}})
            for index in item.get("ids", ()):
                piece = pieces[index]
                template.append({"SpecialToken": {"id": piece, "type_id": type_id}})
                tokens[piece] = {"id": piece, "ids": [index], "tokens": [piece]}
    return {"type": "TemplateProcessing", **templates, "special_tokens": tokens}
