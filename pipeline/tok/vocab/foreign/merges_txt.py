"""Reading a vocab.json with its merges.txt as a tokenizer.json of byte-level BPE.

Neither file says how text is split. The family of the tokenizer does, and its config or its pieces tell which it
is.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from tok.base.errors import TokError
from tok.base.progress import Reporter
from tok.vocab.engines.patterns import PATTERNS
from tok.vocab.files.side_files import MERGES
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.files.tokenizer_json import special_tokens, split_then_bytes, template_processor
from tok.vocab.roles import from_config, well_known

# By the name of the tokenizer's class, or by the model's type, in lower case and without "_" or "-".
FAMILIES = {
    "GPT-2": ("gpt2", "gptj", "gptneo", "gptbigcode", "codegen", "opt", "starcoder2"),
    "RoBERTa": ("roberta", "bart", "longformer", "led", "mvp"),
    "GPT-NeoX": ("gptneox",),
    "Qwen 2": ("qwen2", "qwen2moe", "qwen3", "qwen3moe"),
}


def read_with_merges(path: Path, settings: Mapping[str, Any], reporter: Reporter) -> TokenizerFile:
    """Return the tokenizer.json that the vocab.json at `path` stands for, and tell the user how it splits."""
    try:
        ids = msgspec.json.decode(path.read_bytes(), type=dict[str, int])
    except ValueError as error:
        raise TokError(f"{path} does not map pieces to ids: {error}", "Check the file.") from error
    family = _family(path, ids, settings)
    roles = well_known(ids) if family == "RoBERTa" else well_known(ids.keys() & {"<|endoftext|>"})
    roles |= from_config(settings, ids)
    added_roles = [
        role for role in ("bos", "eos") if family == "RoBERTa" or settings.get(f"add_{role}_token")
    ]
    if "bos" in added_roles and "eos" in roles:
        roles.setdefault("bos", roles["eos"])
    frame = {role: roles[role] for role in added_roles if role in roles}
    byte_level = {
        "type": "ByteLevel",
        "add_prefix_space": bool(settings.get("add_prefix_space")),
        "trim_offsets": True,
    }
    pre_tokenizer: dict[str, Any] = byte_level
    if family == "Qwen 2":
        pre_tokenizer = split_then_bytes(PATTERNS["qwen"].regex, byte_level)
    whole = {
        "version": "1.0",
        "added_tokens": special_tokens(ids, roles.values()),
        "normalizer": {"type": "NFC"} if family in ("GPT-NeoX", "Qwen 2") else None,
        "pre_tokenizer": pre_tokenizer,
        "post_processor": template_processor(ids, frame),
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": ids, "merges": _read_merges(path.with_name(MERGES), ids)},
    }
    reporter.note(f"Vocabulary: {path} and {MERGES}, taken as byte-level BPE that splits as {family} does")
    return TokenizerFile(msgspec.json.encode(whole), str(path))


def _family(path: Path, ids: Mapping[str, int], settings: Mapping[str, Any]) -> str:
    """Return the key in FAMILIES that the settings name, or else the one that the pieces show."""
    advice = 'Convert it with `transformers.AutoTokenizer.from_pretrained(FOLDER).save_pretrained("vocab")`.'
    if kind := settings.get("tokenizer_class") or settings.get("model_type"):
        name = re.sub(r"Tokenizer(Fast)?$|[_-]", "", str(kind)).lower()
        for family, names in FAMILIES.items():
            if name in names:
                return family
        raise TokError(f"{path} belongs to {kind}, and tok does not know how that splits text", advice)
    if "Ġ" not in ids or any(piece.endswith("</w>") for piece in ids):
        raise TokError(f"{path} is not byte-level BPE, and no file beside it says how text is split", advice)
    return "RoBERTa" if {"<s>", "</s>", "<mask>"} <= ids.keys() else "GPT-2"


def _read_merges(path: Path, ids: Mapping[str, int]) -> list[list[str]]:
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise TokError(f"{path}: {error}", "Save the file as UTF-8.") from error
    merges = []
    for number, line in enumerate(lines, 1):
        pair = line.split()
        if not pair or line.startswith("#version"):
            continue
        if len(pair) != 2 or not all(piece in ids for piece in (*pair, "".join(pair))):
            raise TokError(
                f"{path}:{number}: {line[:60]!r} is not two pieces of vocab.json that make a third",
                "Use the merges.txt that belongs to this vocab.json.",
            )
        merges.append(pair)
    return merges
