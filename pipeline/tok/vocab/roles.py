"""Which pieces pad, stand for the unknown, start, end and mask."""

from collections.abc import Container, Mapping
from typing import Any

from tok.base.errors import UsageError
from tok.vocab.tokenizer_json import TokenizerJson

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


def given_roles(options: Mapping[str, Any]) -> dict[str, str]:
    return {role: options[role] for role in ROLES if options.get(role) is not None}


def well_known(pieces: Container[str]) -> dict[str, str]:
    return {role: name for role, names in WELL_KNOWN.items() for name in reversed(names) if name in pieces}


def with_given(
    roles: dict[str, str], given: dict[str, str], pieces: Container[str], shown: str
) -> dict[str, str]:
    for role, piece in given.items():
        if piece not in pieces:
            raise UsageError(f"--{role}: {shown} has no piece {piece!r}", "Spell it as the vocabulary does.")
    return roles | given


def from_config(config: Mapping[str, Any], pieces: Container[str]) -> dict[str, str]:
    roles = {}
    for role, keys in CONFIG_KEYS.items():
        for key in reversed(keys):
            value = config.get(key)
            piece = value.get("content") if isinstance(value, dict) else value
            if isinstance(piece, str) and piece in pieces:
                roles[role] = piece
    return roles


def infer_roles(spec: TokenizerJson, config: Mapping[str, Any], pieces: Container[str]) -> dict[str, str]:
    # In a BPE or Unigram vocabulary, "<s>" may be a piece of ordinary text.
    candidates = pieces if spec.model.is_wordpiece else {token.content for token in spec.added_tokens}
    roles = well_known(candidates) | _framing(spec.post_processor or {}) | from_config(config, pieces)
    if roles.get("bos") == roles.get("eos"):  # GPT-2's one token stands between documents once
        roles.pop("bos", None)
    roles["unk"] = spec.unknown_piece() or ""  # only what the model emits is unknown
    return {role: piece for role, piece in roles.items() if piece and piece in pieces}


def _framing(processor: Mapping[str, Any]) -> dict[str, str]:
    if "cls" in processor and "sep" in processor:
        return {"bos": processor["cls"][0], "eos": processor["sep"][0]}
    roles: dict[str, str] = {}
    for inner in processor.get("processors", ()):
        roles |= _framing(inner)
    if single := processor.get("single"):
        ends = {"bos": single[0], "eos": single[-1]}
        roles |= {role: item["SpecialToken"]["id"] for role, item in ends.items() if "SpecialToken" in item}
    return roles
