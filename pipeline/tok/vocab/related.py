"""Whether the ids of several vocabularies can be mixed, which they can if one of them extends all the others.

That is read from their tokenizer.json files: the larger has every piece at the same id, treats text in the same way,
and goes on from the same merges. old_ids.json never makes two related. It only tells why two are refused.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import msgspec

from tok.base.errors import TokError
from tok.vocab.definition import Definition
from tok.vocab.files.chat_templates import templates_of
from tok.vocab.files.old_ids import OLD_IDS, old_ids_of
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.files.tokenizer_json import Component, flattened, prepend_scheme

SHARD_ALIKE = "Shard both with the same --vocab, or keep them apart."


def extends(new: TokenizerFile, old: TokenizerFile) -> bool:
    """Return whether `new` has all that `old` has, and adds only pieces with higher ids and later merges."""
    added_among_old = {content: token for content, token in new.added.items() if token.id < old.size}
    return (
        _treatment(new) == _treatment(old)
        and new.pieces[: old.size] == old.pieces
        and added_among_old == old.added
        and _begins_with(_rules(new), _rules(old))
    )


def _treatment(file: TokenizerFile) -> list[Any]:
    """Return all that decides what becomes of a text, but for the pieces and the merges."""
    spec, model = file.spec, file.spec.model
    # A setting that is left out, null, false or empty means the same.
    settings = {name: value for name, value in msgspec.structs.asdict(model).items() if value}
    settings |= {"type": model.kind, "unk_id": model.unk_id, "vocab": None, "merges": None}
    components = spec.normalizer, spec.pre_tokenizer, spec.post_processor, spec.decoder
    return [*([_spelled_out(step) for step in flattened(component)] for component in components), settings]


def _spelled_out(step: Component) -> Component:
    """Return a step with the settings that an old file leaves out or names otherwise, and a tokenizer object has."""
    match step.get("type"):
        case "ByteLevel":
            return {"use_regex": True} | step
        case "Metaspace":
            named = {key: step.get(key) for key in ("type", "replacement")}
            return named | {"prepend_scheme": prepend_scheme(step), "split": step.get("split", True)}
        case "BertNormalizer" if step.get("strip_accents") is None:
            return step | {"strip_accents": step.get("lowercase", True)}
    return step


def _rules(file: TokenizerFile) -> list[Any]:
    """Return what the model splits a word by: its merges, or the scores of Unigram. WordPiece has neither."""
    model = file.spec.model
    if model.kind == "Unigram":
        return msgspec.json.decode(model.vocab, type=list[Any])
    return model.pairs() if len(model.merges) else []


def _begins_with(rules: list[Any], first: list[Any]) -> bool:
    return rules[: len(first)] == first


def largest_of(by_folder: Mapping[str, Definition], differ: str) -> Definition:
    """Return the vocabulary that extends all the others, or raise. `differ` has the words for two that do not fit."""
    _refuse_pruned(by_folder)
    folder, largest = max(by_folder.items(), key=lambda item: item[1].file.size)
    for other_folder, other in by_folder.items():
        if other.file != largest.file and not extends(largest.file, other.file):
            reason = _why_unrelated(other, largest, by_folder)
            raise TokError(f"{other_folder} and {folder} {differ}: {reason}", SHARD_ALIKE)
    return largest


def _refuse_pruned(by_folder: Mapping[str, Definition]) -> None:
    """Raise if one vocabulary was pruned from another, even where it kept only the lowest ids."""
    origins = {folder: old_ids_of(one.side_files, folder) for folder, one in by_folder.items()}
    whose = {}  # the folder that has a vocabulary's ids, and the words for it, by the checksum of its pieces
    for folder, origin in origins.items():
        if origin and origin.change == "extend":
            whose[origin.old_checksum] = folder, f"the one that was extended for {folder}"
    whose |= {one.file.pieces_checksum: (folder, f"that of {folder}") for folder, one in by_folder.items()}
    for folder, origin in origins.items():
        if origin and origin.change == "prune" and origin.old_checksum in whose:
            old_folder, old_vocab = whose[origin.old_checksum]
            raise TokError(
                f"the vocabulary of {folder} was pruned from {old_vocab}, so the old ids no longer hold",
                f"Shard the text of {old_folder} again, with the pruned vocabulary.",
            )


def _why_unrelated(one: Definition, other: Definition, by_folder: Mapping[str, Definition]) -> str:
    pairs = enumerate(zip(one.file.pieces, other.file.pieces, strict=False))
    clash = next(
        (f"id {index:,} is {a!r} in one and {b!r} in the other" for index, (a, b) in pairs if a != b), None
    )
    if clash is None:
        return "they number their pieces alike, but split text in different ways"
    origins = [old_ids_of(vocab.side_files, vocab.shown) for vocab in (one, other)]
    bases = [origin.old_checksum for origin in origins if origin and origin.change == "extend"]
    names_one_base = len(bases) == 2 and bases[0] == bases[1]
    if names_one_base or any(
        extends(one.file, base.file) and extends(other.file, base.file) for base in by_folder.values()
    ):
        return f"they are two extensions of one vocabulary, and their new ids clash, as {clash}"
    return clash


def as_extended(old: Definition, new: Definition, keeps_template: bool) -> Definition:
    """Return the extended vocabulary as it applies to data that was made with the old one.

    That data keeps its special tokens, and gains a pad or mask token that it lacked. With `keeps_template`, it also
    keeps its chat templates.
    """
    gained = {role: piece for role, piece in new.roles.items() if role in ("pad", "mask")}
    side_files = new.side_files
    templates = templates_of(old.side_files, old.shown) if keeps_template else {}
    if templates and templates != templates_of(side_files, new.shown):
        side_files = {name: data for name, data in old.side_files.items() if name != OLD_IDS}
        side_files |= {name: data for name, data in new.side_files.items() if name == OLD_IDS}
    return replace(old, file=new.file, roles=gained | old.roles, side_files=side_files)
