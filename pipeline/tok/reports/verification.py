"""`tok verify`: a folder goes in, and a list of its damaged files comes out.

It checks each file against its checksum, then all that the manifest states and that can be derived from the
files, and last the manifest against its seal.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from tok.base.errors import TokError
from tok.base.progress import Reporter
from tok.corpus.sources.cleaned import CorpusManifest
from tok.run.workers import Workers
from tok.storage.folders.files import File, find_damage
from tok.storage.folders.manifest import Manifest, committed, read_manifest
from tok.storage.folders.notes import note_damage
from tok.storage.folders.seal import EDITED, breaks_seal
from tok.storage.places import Place
from tok.tokens.audit import Problem, role_problems, vocab_problems
from tok.tokens.packed import audit as packed_audit
from tok.tokens.packed.manifest import PackedManifest
from tok.tokens.packed.reader import Packed
from tok.tokens.reader import FolderReader
from tok.tokens.shards import audit as shards_audit
from tok.tokens.shards.manifest import ShardsManifest
from tok.tokens.shards.reader import ShardReader
from tok.vocab.folder import PerFieldManifest, VocabManifest, read_vocab

KINDS: dict[str, type[Manifest]] = {
    kind.KIND: kind
    for kind in (CorpusManifest, VocabManifest, PerFieldManifest, ShardsManifest, PackedManifest)
}
R = TypeVar("R", bound=FolderReader)


def verify(folder: Place, workers: int | None, reporter: Reporter) -> dict[str, Any]:
    """Return the report of one folder. Damage is also noted there, so that a rerun rebuilds only those files."""
    found = committed(folder)
    manifest, fingerprint = read_manifest(folder, KINDS[found.kind], found)
    files = list(dict.fromkeys(manifest.all_files()))
    with Workers(workers) as pool:
        problems = list(_wrong_bytes(folder, files, pool, reporter))
        problems += _wrong_values(folder, manifest, {problem.name for problem in problems}, pool)
    if not problems and (wrong := manifest.account.discrepancy(manifest.stored_documents())):
        problems.append(Problem.of_manifest(f"its account does not add up: {wrong}"))
    if not problems and breaks_seal(folder, fingerprint):
        problems.append(Problem.of_manifest(EDITED))
    first_problems: dict[str, str] = {}
    for problem in problems:
        first_problems.setdefault(problem.name, problem.text)
    for name in first_problems:
        note_damage(folder, name)
    report: dict[str, Any] = {
        "path": str(folder),
        "kind": found.kind,
        "files": len(files),
        "bytes": sum(file.size for file in files),
        "damaged": [{"file": str(folder / name), "problem": text} for name, text in first_problems.items()],
    }
    if isinstance(manifest, PerFieldManifest):
        for name in manifest.folders.values():
            inner = verify(folder / name, workers, reporter)
            for key in ("files", "bytes", "damaged"):
                report[key] += inner[key]
    return report


def _wrong_bytes(folder: Place, files: list[File], pool: Workers, reporter: Reporter) -> Iterator[Problem]:
    advance = reporter.step(f"verifying {folder.name}", sum(file.size for file in files))
    for file, damage in zip(files, pool.map(lambda file: find_damage(folder, file), files), strict=True):
        advance(file.size)
        if damage:
            yield Problem(file.name, damage)


def _wrong_values(folder: Place, manifest: Manifest, damaged: set[str], pool: Workers) -> list[Problem]:
    """Return what is wrong with the contents. Arrays are checked only if the manifest agrees with itself."""
    if isinstance(manifest, VocabManifest) and not damaged:
        return list(role_problems(read_vocab(folder, manifest).file, manifest.size, manifest.roles))
    if not isinstance(manifest, ShardsManifest | PackedManifest):
        return []
    readable = [vocab for vocab in manifest.vocabs if vocab.file.name not in damaged]
    problems = [problem for vocab in readable for problem in vocab_problems(folder, vocab)]
    if isinstance(manifest, ShardsManifest):
        problems += shards_audit.manifest_problems(manifest)
        return problems or _wrong_arrays(ShardReader(folder), shards_audit.array_problems, damaged, pool)
    problems += packed_audit.manifest_problems(manifest)
    return problems or _wrong_arrays(Packed(folder), packed_audit.array_problems, damaged, pool)


def _wrong_arrays(
    reader: R, audit: Callable[[R, int], Iterable[Problem]], damaged: set[str], pool: Workers
) -> list[Problem]:
    def check(index: int) -> list[Problem]:
        try:
            arrays = reader.arrays_of(index).values()
            if any(file.name in damaged for file in reader.files_of(index)):
                return []
            for stored in arrays:
                reader.array(stored)
        except TokError as error:
            return [Problem.of_manifest(error.cause)]
        return list(audit(reader, index))

    return [problem for problems in pool.map(check, range(len(reader.starts) - 1)) for problem in problems]
