"""Which pieces pad, stand for the unknown, start, end and mask."""

from collections.abc import Container, Mapping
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
    return {role: name for role, names in WELL_KNOWN.items() for name in reversed(names) if name in pieces}


def with_given(
    roles: dict[str, str], given: Mapping[str, str], pieces: Container[str], shown: str
) -> dict[str, str]:
    for role, piece in given.items():
        if piece not in pieces:
            raise UsageError(f"--{role}: {shown} has no piece {piece!r}", "Spell it as the vocabulary does.")
    return {**roles, **given}


def content_of(token: Any) -> str | None:
    """Side files name a token by a string, or by an object that has one."""
    content = token.get("content") if isinstance(token, dict) else token
    return content if isinstance(content, str) else None


def from_config(config: Mapping[str, Any], pieces: Container[str]) -> dict[str, str]:
    roles = {}
    for role, keys in CONFIG_KEYS.items():
        for key in reversed(keys):
            piece = content_of(config.get(key))
            if piece is not None and piece in pieces:
                roles[role] = piece
    return roles


def infer_roles(file: TokenizerFile, settings: Mapping[str, Any]) -> dict[str, str]:
    """As `AutoTokenizer` has them, but with a start token only if the file's post-processor adds one."""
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
    values = [settings[key] for key in CONFIG_KEYS[role] if key in settings]
    return bool(values) and not any(values)


class _PostProcessor(msgspec.Struct):
    post_processor: dict[str, Any] | None = None


def framing_tokens(source: bytes) -> dict[str, str]:
    """The "bos" and "eos" pieces that a tokenizer.json puts around a text, read without its pieces."""
    return framing_of(msgspec.json.decode(source, type=_PostProcessor).post_processor or {})
