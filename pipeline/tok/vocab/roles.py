"""The roles of special tokens: which pieces pad, stand for the unknown, start, end and mask.

Roles are a dict such as {"eos": "</s>"}. Flags come first, then side files, the post-processor and well-known
spellings.
"""

from collections.abc import Container, Iterable, Mapping
from typing import Any

import msgspec

from tok.base.errors import UsageError
from tok.base.options import Options
from tok.vocab.files.tokenizer_file import TokenizerFile, framing_of

# The first spelling of each is the one that a learned vocabulary gets.
WELL_KNOWN = {
    "pad": ("[PAD]", "<pad>", "<PAD>", "<|pad|>", "<|padding|>", "<blank>"),
    "unk": ("[UNK]", "<unk>", "<UNK>"),
    "bos": ("[CLS]", "<s>", "[START]", "[BOS]", "<bos>", "<sos>", "<|begin_of_text|>"),
    "eos": ("[SEP]", "</s>", "[END]", "[EOS]", "<eos>", "<|endoftext|>", "<|end_of_text|>"),
    "mask": ("[MASK]", "<mask>"),
}
ROLES = tuple(WELL_KNOWN)
CONFIG_KEYS = {
    "pad": ("pad_token",),
    "unk": ("unk_token",),
    "bos": ("bos_token", "cls_token"),
    "eos": ("eos_token", "sep_token"),
    "mask": ("mask_token",),
}


def given_roles(options: Options) -> dict[str, str]:
    """Return the pieces that options such as --eos name, by role."""
    return {role: piece for role in ROLES if (piece := getattr(options, role, None)) is not None}


def well_known(pieces: Container[str]) -> dict[str, str]:
    """Return the roles that the spellings of these pieces suggest."""
    return _first_present(WELL_KNOWN, pieces)


def _first_present(candidates: Mapping[str, Iterable[str | None]], pieces: Container[str]) -> dict[str, str]:
    """Return, for each role, the first of its candidates that is one of the pieces."""
    roles: dict[str, str] = {}
    for role, spellings in candidates.items():
        for spelling in spellings:
            if spelling is not None and spelling in pieces:
                roles.setdefault(role, spelling)
    return roles


def with_given(
    roles: dict[str, str], given: Mapping[str, str], pieces: Container[str], shown: str
) -> dict[str, str]:
    """Return the roles with those that the user gave, each of which must name one of the pieces."""
    for role, piece in given.items():
        if piece not in pieces:
            raise UsageError(f"--{role}: {shown} has no piece {piece!r}", "Spell it as the vocabulary does.")
    return {**roles, **given}


def content_of(token: Any) -> str | None:
    """Return the text of a token in a side file, which is a string or an object that holds one."""
    content = token.get("content") if isinstance(token, dict) else token
    return content if isinstance(content, str) else None


def from_config(config: Mapping[str, Any], pieces: Container[str]) -> dict[str, str]:
    """Return the roles that a tokenizer's config gives to any of these pieces."""
    named = {role: map(content_of, map(config.get, keys)) for role, keys in CONFIG_KEYS.items()}
    return _first_present(named, pieces)


def infer_roles(file: TokenizerFile, settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the roles as `AutoTokenizer` has them, but with a start token only if the post-processor adds one."""
    # In a BPE or Unigram vocabulary, "<s>" may be a piece of ordinary text.
    spelled = well_known(file if file.spec.model.is_wordpiece else file.added)
    roles = {role: piece for role, piece in spelled.items() if not _is_disowned(role, settings)}
    roles |= file.framing | from_config(settings, file)
    roles["bos"] = file.framing.get("bos", "")
    if roles["bos"] == roles.get("eos"):  # GPT-2's one token stands between documents once
        del roles["bos"]
    roles["unk"] = file.unknown_piece or ""  # only what the model emits is unknown
    return {role: piece for role, piece in roles.items() if piece and piece in file}


def _is_disowned(role: str, settings: Mapping[str, Any]) -> bool:
    """Return whether the settings say outright that no token has this role, as with `"pad_token": null`."""
    values = [settings[key] for key in CONFIG_KEYS[role] if key in settings]
    return bool(values) and not any(values)


class _PostProcessor(msgspec.Struct):
    post_processor: dict[str, Any] | None = None


def framing_tokens(source: bytes) -> dict[str, str]:
    """Return the "bos" and "eos" pieces that a tokenizer.json puts around a text, without reading its model."""
    return framing_of(msgspec.json.decode(source, type=_PostProcessor).post_processor or {})
