"""Finding the vocabulary that --vocab names."""

import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

import msgspec

from tok.base.errors import TokError, UsageError, require
from tok.base.folders import is_tok_folder
from tok.base.manifest import Committed, committed, read_manifest
from tok.base.progress import Reporter
from tok.corpus.fields import listed, match_name
from tok.vocab.folder import PerFieldManifest, StoredVocab, VocabManifest, read_vocab
from tok.vocab.roles import from_config, given_roles, infer_roles, well_known, with_given
from tok.vocab.tokenizer_json import Normalizer, bert_normalizer, lookup_json, parse, wordpiece_json
from tok.vocab.vocabulary import Vocab

HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
BRACKETED = re.compile(r"\[.+\]|<.+>")
WHAT_TO_GIVE = (
    "Run `tok vocab` first, or give --vocab a vocabulary or shards folder, "
    "a tokenizer.json, a vocab.txt or a hub model's name."
)

VocabLike = str | os.PathLike[str] | Vocab


class VocabOptions(TypedDict, total=False):
    """The keyword arguments of every function that loads a vocabulary. Each is a flag of the same name."""

    pad: str | None
    unk: str | None
    bos: str | None
    eos: str | None
    mask: str | None
    cased: bool | None
    strip_accents: bool | None
    pretokenized: bool
    parse_special: bool


class _WithVocabs(msgspec.Struct):
    fields: list[str]
    vocabs: list[StoredVocab]


def load_vocab(source: VocabLike, *, field: str | None = None, **options: Unpack[VocabOptions]) -> Vocab:
    """From a folder that tok or `transformers` wrote, a tokenizer.json, a vocab.txt or a hub model's name."""
    if unknown := sorted(set(options) - set(VocabOptions.__annotations__)):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    return _load(source, field, options, Reporter())


def load_for_fields(
    given: VocabLike | Mapping[str, VocabLike],
    fields: Sequence[str],
    options: Mapping[str, Any],
    reporter: Reporter,
) -> list[Vocab]:
    """A vocabulary for each field; equal ones are one object."""
    if isinstance(given, Mapping):
        require(
            set(given) == set(fields),
            f"--vocab names the fields {listed(list(given))}, but those being read are {listed(fields)}",
            "Give --vocab NAME=VOCABULARY once for each --field.",
        )
    loaded: dict[object, Vocab] = {}
    vocabs = []
    for field in fields:
        vocab = _load(given[field] if isinstance(given, Mapping) else given, field, options, reporter)
        vocabs.append(loaded.setdefault((vocab.checksum, *vocab.roles.items()), vocab))
    return vocabs


def _load(source: VocabLike, field: str | None, options: Mapping[str, Any], reporter: Reporter) -> Vocab:
    if isinstance(source, Vocab):
        return _adjusted(source, options)
    path = Path(source).expanduser()
    if path.is_dir() and (is_tok_folder(path) or _has_tok_manifest(path)):
        path, vocab = _from_tok_folder(path, committed(path, "`tok vocab`"), field)
    else:
        file, config = _locate(path, os.fspath(source))
        if file.suffix.lower() == ".json":
            spec = parse(data := file.read_bytes(), str(file))
            vocab = Vocab(data, infer_roles(spec, config, spec.ids()), shown=os.fspath(source), spec=spec)
        else:
            vocab = _from_lines(file, config, options, reporter)
    vocab._origin = str(path.absolute())
    return _adjusted(vocab, options)


def _has_tok_manifest(folder: Path) -> bool:
    manifest = folder / "manifest.json"
    return manifest.is_file() and b'"tok_format"' in manifest.read_bytes()


def _from_tok_folder(folder: Path, found: Committed, field: str | None) -> tuple[Path, Vocab]:
    if found.kind == "vocab":
        return folder, read_vocab(folder, read_manifest(folder, VocabManifest, found)[0])
    if found.kind == "vocabs":
        names = read_manifest(folder, PerFieldManifest, found)[0].folders
        inner = folder / list(names.values())[_field_index(folder, list(names), field)]
        return _from_tok_folder(inner, committed(inner, "`tok vocab`"), None)
    stored = msgspec.json.decode(found.data, type=_WithVocabs)
    same = all(vocab == stored.vocabs[0] for vocab in stored.vocabs)
    return folder, stored.vocabs[0 if same else _field_index(folder, stored.fields, field)].load(folder)


def _field_index(folder: Path, names: list[str], field: str | None) -> int:
    index = match_name(field, names) if field is not None else None
    if index is None and len(names) > 1:
        raise UsageError(
            f"{folder} has a vocabulary for each of the fields {listed(names)}", "Choose with --field."
        )
    return index or 0


def _locate(path: Path, name: str) -> tuple[Path, dict[str, Any]]:
    """The tokenizer.json or vocab.txt, and the tokenizer_config.json that goes with it."""
    if not path.exists():
        local = path.suffix.lower() in (".json", ".txt") or name.startswith("tok-out")
        if local or not HUB_NAME.fullmatch(name) or ("/" in name and path.parent.is_dir()):
            raise TokError(f"{name}: no such vocabulary", WHAT_TO_GIVE)
        path = _download(name)
    if path.is_dir():
        files = [path / file for file in ("tokenizer.json", "vocab.txt") if (path / file).is_file()]
        if not files:
            raise TokError(f"{name} holds neither a tokenizer.json nor a vocab.txt", WHAT_TO_GIVE)
        path = files[0]
    config = path.with_name("tokenizer_config.json")
    if path.name not in ("tokenizer.json", "vocab.txt") or not config.is_file():
        return path, {}
    try:
        return path, msgspec.json.decode(config.read_bytes(), type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise TokError(f"{config}: {error}", "Mend or remove the file.") from error


def _download(name: str) -> Path:
    import huggingface_hub as hub

    def fetch(file: str) -> Path | None:
        try:
            return Path(hub.hf_hub_download(name, file))
        except hub.errors.EntryNotFoundError as error:
            if isinstance(error, hub.errors.LocalEntryNotFoundError) and file != "tokenizer_config.json":
                raise
            return None

    try:
        found = fetch("tokenizer.json") or fetch("vocab.txt")
        fetch("tokenizer_config.json")
    except Exception as error:  # the hub's client has many classes for "no"
        reason = str(error).strip().partition("\n")[0]
        raise TokError(
            f"{name} is no path here, and the model hub did not give it: {reason}",
            "Check its spelling, and that this machine can reach the hub.",
        ) from error
    if found is None:
        raise TokError(f"the hub model {name} has neither a tokenizer.json nor a vocab.txt", WHAT_TO_GIVE)
    return found


def _from_lines(
    file: Path, config: Mapping[str, Any], options: Mapping[str, Any], reporter: Reporter
) -> Vocab:
    pretokenized = options.get("pretokenized", False)
    ids = {}
    for index, line in enumerate(file.read_bytes().splitlines()):
        try:
            piece = line.decode("utf-8" if index else "utf-8-sig")
        except UnicodeDecodeError:
            raise TokError(
                f"{file}:{index + 1}: the text is not valid UTF-8", "Save the file as UTF-8."
            ) from None
        if piece := piece.strip() if pretokenized else piece.rstrip():
            ids[piece] = index
    roles = with_given(well_known(ids) | from_config(config, ids), given_roles(options), ids, str(file))
    if "unk" not in roles:
        raise TokError(
            f"{file} has no line that is an unknown token, such as [UNK] or <unk>",
            "A vocab.txt holds one piece on each line and nothing else. Name its unknown token with --unk.",
        )
    named = ", ".join(f"{role} {piece}" for role, piece in roles.items())
    if pretokenized:
        reporter.note(f"Vocabulary: {file}; {named}")
        return Vocab(lookup_json(ids, roles.values(), roles), roles, shown=str(file))
    normalizer = _infer_normalizer(
        [piece for piece in ids if not BRACKETED.fullmatch(piece)], config, options
    )
    reporter.note(f"Vocabulary: {file}, taken as {normalizer}; {named}")
    return Vocab(wordpiece_json(ids, roles.values(), roles, normalizer), roles, shown=str(file))


def _infer_normalizer(pieces: list[str], config: Mapping[str, Any], options: Mapping[str, Any]) -> Normalizer:
    """A vocabulary learned from lower-cased or stripped text has no pieces that those steps would change."""
    few = len(pieces) // 500
    cased, strip = options.get("cased"), options.get("strip_accents")
    if cased is None:
        cased = not config.get("do_lower_case", sum(piece != piece.lower() for piece in pieces) <= few)
    if strip is None:
        strip = config.get("strip_accents")
    if strip is None:
        strip = not cased and sum(not unicodedata.is_normalized("NFD", piece) for piece in pieces) <= few
    return Normalizer(not cased, strip)


def _adjusted(vocab: Vocab, options: Mapping[str, Any]) -> Vocab:
    given = given_roles(options)
    roles = with_given(vocab.roles, given, vocab.ids, vocab._shown)
    source = vocab.source
    if options.get("pretokenized") and vocab._spec.model.type != "WordLevel":
        require(
            "unk" in roles, f"--pretokenized: {vocab._shown} has no unknown token", "Name one with --unk."
        )
        source = lookup_json(vocab.ids, [vocab.pieces[i] for i in vocab.special_ids], roles)
    else:
        normalizer = bert_normalizer(vocab._spec)
        fixed = {
            "unk": vocab.roles.get("unk"),
            "cased": normalizer and not normalizer.lowercase,
            "strip_accents": normalizer and normalizer.strip_accents,
        }
        for name, value in fixed.items():
            require(
                options.get(name) in (None, value),
                f"--{name.replace('_', '-')} is settled otherwise by {vocab._shown}",
                "Leave the flag out, or give --vocab a bare vocab.txt.",
            )
    parse_special = vocab.parse_special or options.get("parse_special", False)
    if (source, roles, parse_special) == (vocab.source, vocab.roles, vocab.parse_special):
        return vocab
    adjusted = Vocab(source, roles, parse_special, vocab._shown)
    adjusted._origin = vocab._origin if source is vocab.source else ""
    return adjusted
