"""Filling in a folder's origin: the command, the earlier folders and the raw inputs of one run.

A run begins with one origin for all its folders. Once its jobs are done, each folder gets a copy with just the inputs
that went into it, and the fingerprints of what was read from them.
"""

import collections
import glob
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from tok import __version__
from tok.base.hashing import stream_checksum
from tok.base.options import Options
from tok.corpus.selection.splits import Corpus
from tok.corpus.sources.cleaned import CorpusManifest, is_cleaned_name
from tok.corpus.sources.source import Source, files_of, local_source
from tok.lineage.note import Parent, lineage_of
from tok.stages.driver.command_line import command_line
from tok.stages.driver.origin import Origin
from tok.storage.folders.manifest import Step, peek, read_manifest
from tok.storage.places import Place, absolute_path
from tok.vocab.vocabulary import Vocab, definition_of


def begin_origin(stage: str, options: Options, vocabs: Sequence[Vocab] = ()) -> Origin:
    """Return the origin of a run with these options, without its inputs."""
    checksums = {definition_of(vocab).origin: vocab.checksum for vocab in vocabs}
    return Origin(
        stage=stage,
        versions=versions_of(),
        arguments_given=command_line(options),
        vocabs={place: checksum for place, checksum in checksums.items() if place},
        hub_models=sorted({definition_of(vocab).hub_model for vocab in vocabs} - {""}),
    )


def versions_of(*libraries: str) -> dict[str, str]:
    """Return the version of tok, and of each of these libraries that has been imported."""
    return {"tok": __version__} | {
        name: sys.modules[name].__version__ for name in libraries if name in sys.modules
    }


def parent_at(folder: Place, fingerprint: str, content: str) -> Parent:
    return Parent(str(folder), fingerprint, content, lineage_of(folder))


def cleaned_parents(corpus: Corpus) -> tuple[list[Parent], list[Step]]:
    """Return the cleaned corpora that the corpus has files of: as the origin notes them, and as the manifest does."""
    files = [file for file in corpus.files if "-" in file.name and _may_be_cleaned(file)]
    parents, steps = [], []
    for folder in dict.fromkeys(file.url.parent if file.url else Path(file.path).parent for file in files):
        found = peek(folder)
        if found is not None and found.kind == CorpusManifest.KIND:
            steps.append(read_manifest(folder, CorpusManifest, found)[0].as_step())
            parents.append(parent_at(folder, found.fingerprint, steps[-1].content))
    return parents, steps


def _may_be_cleaned(file: Source) -> bool:
    return not file.member and is_cleaned_name(file.path.rpartition("/")[2])


def with_corpus(
    origin: Origin, corpus: Corpus, reading: Mapping[str, Any], parents: Sequence[Parent] = ()
) -> Origin:
    """Return the origin with all of a corpus's raw files, none of which is read yet."""
    origin = msgspec.structs.replace(origin, parents=list(parents), reading=msgspec.to_builtins(reading))
    return msgspec.structs.replace(
        origin,
        searched=_searched(corpus, origin),
        passed_over=list(_hints([*corpus.sources, *corpus.search.assets], origin)),
    )


def with_side_inputs(origin: Origin, corpora: Sequence[Corpus] = (), paths: Sequence[str] = ()) -> Origin:
    """Return the origin with inputs that no job reads. They are small, so each is noted with its checksum."""
    named = [local_source(absolute_path(path), path) for path in paths]
    hints = _hints([*(source for corpus in corpora for source in corpus.sources), *named], Origin())
    searched = [place for corpus in corpora for place in _searched(corpus, Origin())]
    return msgspec.structs.replace(
        origin,
        hints=origin.hints | hints,
        checksums=origin.checksums | {path: checksum_of(path) for path in hints},
        searched=list(dict.fromkeys([*origin.searched, *searched])),
    )


def checksum_of(path: str) -> str:
    with open(path, "rb") as file:
        return stream_checksum(file)


def with_read(origin: Origin, sources: Sequence[Source], read: Iterable[tuple[Source, str]]) -> Origin:
    """Return the origin of a folder that was made from these sources. `read` has each fingerprint, with its source."""
    hints, fingerprints = _hints(sources, origin), collections.defaultdict(list)
    for source, fingerprint in read:
        if source.path in hints:
            fingerprints[source.path].append(fingerprint)
    paired = (source for source in sources if source.partners and source.path in hints)
    return msgspec.structs.replace(
        origin,
        hints=origin.hints | hints,
        fingerprints=dict(fingerprints),
        partners={source.path: [partner.path for partner in source.partners] for source in paired},
        passed_over=[path for path in origin.passed_over if path not in hints] if origin.searched else [],
    )


def _hints(sources: Iterable[Source], origin: Origin) -> dict[str, str]:
    """Return the hints of the raw files on a local disk. A cleaned corpus is known by its manifest instead."""
    cleaned = {parent.path for parent in origin.parents}
    return {
        file.path: file.hint
        for file in files_of(sources)
        if file.hint and file.url is None and not (cleaned and os.path.dirname(file.path) in cleaned)
    }


def _searched(corpus: Corpus, origin: Origin) -> list[str]:
    """Return the corpus's patterns and its topmost folders, as absolute paths."""
    folders = set(map(absolute_path, corpus.search.folders))
    topmost = {folder for folder in folders if os.path.dirname(folder) not in folders or folder == "/"}
    here = glob.escape(os.getcwd())
    patterns = [os.path.join(here, pattern) for pattern in corpus.search.patterns]
    return [*sorted(topmost - {parent.path for parent in origin.parents}), *patterns]
