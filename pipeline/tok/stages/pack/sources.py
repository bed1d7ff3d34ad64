"""The shards folders that `tok pack` reads: their one vocabulary, and their other splits.

Folders can be mixed only if they have the same tokenizer.json, or one that extends the others. Smaller differences get
a warning. The rows keep the chat template of their conversations, whatever plain text is packed with them.
"""

import os
from collections.abc import Sequence

import msgspec

from tok.base.errors import UsageError, require
from tok.base.progress import Reporter
from tok.stages.named_tokens import warn_of_ordinary_pieces
from tok.storage.folders.manifest import peek
from tok.storage.folders.seal import check_sound
from tok.storage.places import from_here, sibling
from tok.tokens.mixing import MixedField, share_vocab
from tok.tokens.shards.reader import ShardReader, open_shards
from tok.vocab.stored import StoredVocab
from tok.vocab.vocabulary import with_roles


def open_sources(paths: Sequence[str | os.PathLike[str]], field: str | None) -> list[ShardReader]:
    sources = [open_shards(path, field) for path in paths]
    require(sources, "no shards folder was given", "Name one.")
    for source in sources:
        check_sound(source.path, source.fingerprint)
    return sources


def shared_vocab(sources: list[ShardReader], given: dict[str, str], reporter: Reporter) -> StoredVocab:
    """Return the vocabulary of the rows, with the special tokens that were `given` by role."""
    fields = [MixedField(str(source.path), source, source.field) for source in sources]
    share_vocab(fields, "were made with different vocabularies")
    first, *others = sorted(sources, key=lambda source: source.framed)  # plain text sets the frame
    vocab = first.stored_vocab
    for source in others:
        if reason := source.stored_vocab.why_ids_differ(vocab):
            reporter.warn(f"{source.path} is not tokenized as {first.path} is: {reason}")
        for role in sorted({"bos", "eos"} - given.keys()):
            own, used = (one.framing_ids(one.field).get(role) for one in (source, first))
            if own != used and not source.framed:
                reporter.warn(
                    f"{source.path} and {first.path} differ in their {role} token; the latter's is used"
                )
    if given:
        loaded = with_roles(first.vocab_of(first.field), given)
        warn_of_ordinary_pieces(loaded, given, reporter)
        named = StoredVocab.of(loaded)
        vocab = msgspec.structs.replace(vocab, roles=named.roles, ids=named.ids)
    return _with_chat_template(vocab, sources, reporter)


def _with_chat_template(vocab: StoredVocab, sources: list[ShardReader], reporter: Reporter) -> StoredVocab:
    """Return the vocabulary with the template of the first conversations, and warn where it will not match them."""
    chats = [source for source in sources if "chat" in source.manifest.recipe]
    if not chats:
        return vocab
    first, *others = chats
    recipe = first.manifest.recipe["chat"]
    for source in others:
        if source.manifest.recipe["chat"]["template"] != recipe["template"]:
            reporter.warn(
                f"{source.path} and {first.path} were made with different chat templates; "
                "the rows' vocabulary keeps the latter's"
            )
    for role, piece in vocab.roles.items():
        written = recipe["options"].get(f"{role}_token", piece)
        if written != piece and first.stored_vocab.roles.get(role) != piece:
            reporter.warn(
                f"the chat template of {first.path} had {written} as its {role}_token, but in the rows' "
                f"vocabulary that is {piece}; set {role}_token to {written} when you generate"
            )
    return vocab.with_template_of(first.stored_vocab)


def sibling_sources(
    sources: list[ShardReader], field: str | None, reporter: Reporter
) -> dict[str, list[ShardReader]]:
    """Return the other splits' folders that the sources' manifests list, by split."""
    groups: dict[str, list[ShardReader]] = {}
    for source in sources:
        for name, fingerprint in source.manifest.siblings.items():
            path = sibling(source.path, name)
            if any(other.fingerprint == fingerprint for other in sources):
                raise UsageError(
                    f"{path} is the {name} split of {source.path}, and would be mixed into it",
                    "Leave it out: it is packed into a folder of its own anyway.",
                )
            found = peek(path)
            if found is None or found.fingerprint != fingerprint:
                state = "is missing" if found is None else "was rebuilt on its own"
                reporter.warn(f"{path}, the {name} split, {state}, and is not packed")
                continue
            shards = open_shards(path, field)
            if shards.manifest.tokens:
                groups.setdefault(name, []).append(shards)
            else:
                reporter.warn(f"{from_here(path)}, the {name} split, is empty, and is not packed")
    return groups
