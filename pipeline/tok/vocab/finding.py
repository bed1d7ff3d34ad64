"""Finding the vocabulary that --vocab names: one of tok's folders, another tool's files, a hub model or an object.

Each is read as a `Definition`. The user's options are then applied to that in one place, whatever it came from.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from tok.base.errors import TokError, UsageError, require
from tok.base.keywords import takes
from tok.base.progress import Reporter
from tok.corpus.fields import listed, match_name
from tok.storage.folders.manifest import Committed, committed, is_tok_folder, peek, read_manifest
from tok.storage.places import Place, Url, as_place
from tok.vocab.definition import Definition
from tok.vocab.files.side_files import MAIN_FILES, settings_of
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.files.tokenizer_json import bert_normalizer, lookup_json
from tok.vocab.folder import PerFieldManifest, VocabManifest, read_vocab
from tok.vocab.foreign.locating import locate, model_type_of
from tok.vocab.foreign.reading import read_foreign
from tok.vocab.foreign.tokenizer_classes import TYPES_THAT_RUN_THE_FILE, class_difference
from tok.vocab.objects.reading import read_object
from tok.vocab.options import LoadVocabOptions, VocabLike, VocabOptions
from tok.vocab.preloading import end_preloading
from tok.vocab.roles import given_roles
from tok.vocab.stored import StoredVocab
from tok.vocab.vocabulary import Vocab, definition_of, lacking_part, vocab_of


class _WithVocabs(msgspec.Struct):
    """The keys that the manifests of shards and of rows have in common."""

    fields: list[str]
    vocabs: list[StoredVocab]


@takes(LoadVocabOptions)
def load_vocab(options: LoadVocabOptions) -> Vocab:
    """Load a vocabulary from a folder that tok or `transformers` wrote, a file, a model on the hub, or a tokenizer object.

    vocab = tok.load_vocab("google-bert/bert-base-uncased")
    print(vocab.encode("Hello, world"))
    """
    return _load(options.source, options.field, options, Reporter())


def load_one(source: VocabLike, flag: str, reporter: Reporter) -> Vocab:
    """Return the vocabulary that a flag other than --vocab names, with no option applied."""
    try:
        return _load(source, None, VocabOptions(), reporter)
    except TokError as error:
        error.advice = error.advice.replace("--vocab", flag)
        error.args = error.cause, error.advice
        raise


def load_for_fields(
    given: VocabLike | Mapping[str, VocabLike],
    fields: Sequence[str],
    options: VocabOptions,
    reporter: Reporter,
) -> list[Vocab]:
    """Return a vocabulary for each field. Equal ones are one object, so that they share an engine."""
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
        key = (vocab.checksum, vocab.parse_special, definition_of(vocab).own_start, *vocab.roles.items())
        vocabs.append(loaded.setdefault(key, vocab))
    for vocab in loaded.values():
        if lacking := lacking_part(vocab):
            reporter.note(
                f"{definition_of(vocab).shown} runs through `tokenizers`, which is far slower: tok's core lacks {lacking}"
            )
    return vocabs


def note_other_splitting(vocab: Vocab, reporter: Reporter) -> None:
    """Tell the user if `AutoTokenizer` would give this vocabulary's model other ids than tok does."""
    definition = definition_of(vocab)
    difference = class_difference(definition.file, settings_of(definition.side_files, definition.shown))
    if difference and model_type_of(definition.origin, definition.hub_model) not in TYPES_THAT_RUN_THE_FILE:
        reporter.note(
            "AutoTokenizer of transformers 5 splits text otherwise than this model's tokenizer.json, which tok "
            f"follows: {difference.in_words()}. So that generation matches training, load the tokenizer with "
            "PreTrainedTokenizerFast, or from a folder that Vocab.save wrote."
        )


def vocab_fields(folder: Place) -> list[str]:
    """Return the fields for which one of tok's folders has vocabularies. A single vocabulary's folder has none."""
    found = committed(folder, "`tok vocab`")
    if found.kind == "vocab":
        return []
    if found.kind == "vocabs":
        return list(read_manifest(folder, PerFieldManifest, found)[0].folders)
    return msgspec.json.decode(found.data, type=_WithVocabs).fields


def _load(source: VocabLike, field: str | None, options: VocabOptions, reporter: Reporter) -> Vocab:
    if isinstance(source, Vocab):
        adjusted = _adjusted(definition_of(source), options)
        return source if adjusted == definition_of(source) else vocab_of(adjusted)
    if not isinstance(source, str | os.PathLike):
        return vocab_of(_adjusted(read_object(source), options))
    path = as_place(source)
    if isinstance(path, Url) or (path.is_dir() and (is_tok_folder(path) or _has_tok_manifest(path))):
        path, definition = _from_tok_folder(path, committed(path, "`tok vocab`"), field)
    else:
        file, hub_model = locate(path, os.fspath(source))
        if hub_model:
            reporter.note(f"Vocabulary: {hub_model}, from the model hub")
        definition = replace(read_foreign(file, options, reporter), hub_model=hub_model)
    end_preloading()
    return vocab_of(_adjusted(replace(definition, origin=str(path.absolute())), options))


def _has_tok_manifest(folder: Path) -> bool:
    """Return whether the folder's manifest.json is tok's. A model's folder may have one of its own."""
    try:
        return peek(folder) is not None
    except TokError:
        return not any((folder / name).is_file() for name in MAIN_FILES)


def _from_tok_folder(folder: Place, found: Committed, field: str | None) -> tuple[Place, Definition]:
    """Return the folder that holds the field's vocabulary, which may be a subfolder, and that vocabulary."""
    if found.kind == "vocab":
        return folder, read_vocab(folder, read_manifest(folder, VocabManifest, found)[0])
    if found.kind == "vocabs":
        names = read_manifest(folder, PerFieldManifest, found)[0].folders
        inner = folder / list(names.values())[_field_index(folder, names, field)]
        return _from_tok_folder(inner, committed(inner, "`tok vocab`"), None)
    stored = msgspec.json.decode(found.data, type=_WithVocabs)
    same = all(vocab == stored.vocabs[0] for vocab in stored.vocabs)
    files = {name: vocab.file.name for name, vocab in zip(stored.fields, stored.vocabs, strict=False)}
    chosen = stored.vocabs[0 if same else _field_index(folder, files, field)]
    return folder, definition_of(chosen.load(folder))


def _field_index(folder: Place, places: Mapping[str, str], field: str | None) -> int:
    """Return the number of the wanted field. `places` says where in the folder each field's vocabulary is."""
    names = list(places)
    index = match_name(field, names) if field is not None else None
    if index is None and len(names) > 1:
        raise UsageError(
            f"{folder} has a vocabulary for each of the fields {listed(names)}",
            f"Choose one with --vocab {folder / places[names[0]]}, or with --field where the input has that field.",
        )
    return index or 0


def _adjusted(definition: Definition, options: VocabOptions) -> Definition:
    """Return the vocabulary with the user's options applied."""
    adjusted = definition.with_roles(given_roles(options))
    if options.pretokenized and definition.file.spec.model.kind != "WordLevel":
        adjusted = _as_lookup(adjusted)
    else:
        _refuse_what_the_file_settles(definition, options)
    return replace(adjusted, parse_special=definition.parse_special or options.parse_special)


def _as_lookup(definition: Definition) -> Definition:
    """Return a vocabulary with the same pieces that only splits at white space, for --pretokenized."""
    file, roles = definition.file, definition.roles
    require(
        "unk" in roles, f"--pretokenized: {definition.shown} has no unknown token", "Name one with --unk."
    )
    special = [token.content for token in file.specials]
    source = lookup_json(file.ids, [*special, *roles.values()], roles)
    return Definition(TokenizerFile(source, definition.shown), roles, hub_model=definition.hub_model)


def _refuse_what_the_file_settles(definition: Definition, options: VocabOptions) -> None:
    """Refuse flags that contradict the tokenizer.json, since they could have no effect."""
    normalizer = bert_normalizer(definition.file.spec)
    settled = {
        "unk": definition.roles.get("unk"),
        "cased": normalizer and not normalizer.lowercase,
        "strip_accents": normalizer and normalizer.strip_accents,
    }
    for name, value in settled.items():
        require(
            getattr(options, name) in (None, value),
            f"--{name.replace('_', '-')} is settled otherwise by {definition.shown}",
            "Leave the flag out, or give --vocab a bare vocab.txt.",
        )
