"""Whether a folder's shards were made with the vocabularies that are given now.

One vocabulary has several stored forms, since manifests and job keys name the engine and the roles, which
change no id. A folder keeps the form that it has, so that its jobs are reused and its manifest stays as it is.
"""

import itertools
from collections.abc import Iterator

import msgspec

from tok.base.progress import Reporter
from tok.vocab.stored import StoredVocab
from tok.vocab.vocabulary import Vocab


def other_vocabulary(stored: list[StoredVocab], vocabs: list[Vocab]) -> str | None:
    """Why a folder that stores these cannot go on with those, if it cannot."""
    if len(stored) != len(vocabs):
        return "it was made with other fields"
    for old, vocab in zip(stored, vocabs, strict=True):
        if old.key() not in [form.key() for form in StoredVocab.identities(vocab)]:
            return old.why_not(StoredVocab.of(vocab))
    return None


def adopt(stored: list[StoredVocab], vocabs: list[Vocab], force: bool) -> list[StoredVocab]:
    """Only --force changes whether the folder's documents are to get a start token."""
    if not force:
        return stored
    adopted = []
    for old, new in zip(stored, map(StoredVocab.of, vocabs), strict=True):
        same_start = old.roles.get("bos") == new.roles.get("bos")
        adopted.append(msgspec.structs.replace(old, own_start=new.own_start) if same_start else old)
    return adopted


def all_identities(vocabs: list[Vocab]) -> Iterator[list[StoredVocab]]:
    """Each form that a run may have given the fields' vocabularies, today's first."""
    distinct = list(dict.fromkeys(vocabs))
    for forms in itertools.product(*map(StoredVocab.identities, distinct)):
        yield [forms[distinct.index(vocab)] for vocab in vocabs]


def warn_of_kept_roles(
    shown: str, stored: list[StoredVocab], vocabs: list[Vocab], reporter: Reporter
) -> None:
    warnings = []
    for old, new in zip(stored, map(StoredVocab.of, vocabs), strict=True):
        for role in ("eos", "pad", "mask"):
            kept, now = old.roles.get(role), new.roles.get(role)
            if now is not None and kept != now:
                way = "shard into a new folder" if role == "mask" else f"pass --{role} {now!r} to `tok pack`"
                warnings.append(
                    f"{shown} keeps {kept!r} as its {role} token, where tok now takes {now!r}; {way}"
                )
        if new.own_start and not old.own_start:
            start = new.roles["bos"]
            warnings.append(f"{shown} does not ask for the start token; pass --bos {start!r} to `tok pack`")
    for warning in dict.fromkeys(warnings):
        reporter.warn(warning)
