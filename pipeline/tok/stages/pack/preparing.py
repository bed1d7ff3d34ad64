"""Planning `tok pack`: claim a folder, refuse what would replace other rows, and list a job for each file."""

import functools

import msgspec
import numpy as np

from tok.base.arrays import Int64s, offsets_of
from tok.base.errors import TokError
from tok.base.hashing import digest
from tok.stages.driver.drive import Plan, Target
from tok.stages.driver.origin import Origin, origin_of
from tok.stages.pack.rerun import refusal_of
from tok.storage.folders.folder import Folder
from tok.storage.folders.notes import was_ever_damaged
from tok.tokens.packed.manifest import PackedFile, PackedManifest, PackedSource, Packing
from tok.tokens.shards.reader import ShardReader
from tok.tokens.token_arrays import TokenRole
from tok.vocab.stored import StoredVocab

KEY_VERSION = 1  # changing it would orphan all unfinished work
MOST_DOCUMENTS = 500_000  # in a file, on average; a job's memory follows this


class PackSettings(msgspec.Struct, frozen=True, dict=True):
    """What the jobs of one folder share."""

    folder: Folder
    sources: list[ShardReader]
    packing: Packing
    vocab: StoredVocab
    only_checked: bool  # reuse only files that are known to come from checked shards

    @functools.cached_property
    def shards(self) -> list[tuple[ShardReader, int]]:
        return [(source, index) for source in self.sources for index in range(len(source.manifest.shards))]

    @functools.cached_property
    def token_starts(self) -> Int64s:
        return offsets_of([source.manifest.shards[i].tokens[source.field] for source, i in self.shards])

    @functools.cached_property
    def document_starts(self) -> Int64s:
        return offsets_of([source.manifest.shards[i].documents for source, i in self.shards])

    @property
    def token_bytes(self) -> int:
        return int(self.token_starts[-1]) * np.dtype(self.vocab.dtype).itemsize

    @property
    def files(self) -> int:
        documents = int(self.document_starts[-1])
        wanted = max(-(-self.token_bytes // self.packing.file_bytes), -(-documents // MOST_DOCUMENTS))
        return max(1, min(wanted, documents))


class PackJob(msgspec.Struct, frozen=True):
    index: int
    record: str
    size: int
    committed: PackedFile | None

    @property
    def is_committed(self) -> bool:
        return self.committed is not None

    def describe(self) -> str:
        return f"file {self.index}"


PackPlan = Plan[PackedManifest, PackSettings, PackJob]


def token_arrays_of(sources: list[ShardReader]) -> list[TokenRole]:
    return sorted({role for source in sources for role in source.manifest.token_arrays})


def plan_folder(
    folder: Folder, split: str, sources: list[ShardReader], packing: Packing, vocab: StoredVocab, force: bool
) -> PackPlan:
    first = sources[0]
    manifest = PackedManifest(
        rows=0,
        tokens=0,
        fields=[first.fields[first.field]],
        vocabs=[vocab],
        recipe=packing,
        sources=[PackedSource(source.fingerprint, len(source), source.token_count) for source in sources],
        siblings={},
        files=[],
        token_arrays=token_arrays_of(sources),
    )
    if not any(source.tokens for source in manifest.sources):
        raise TokError(f"{first.path} holds no tokens", "Check the corpus that it was made from.")
    old = folder.claim(PackedManifest, force)
    refusal = old and refusal_of(folder, old, manifest)
    if refusal and not force:
        raise refusal
    committed: dict[int, PackedFile] = {}
    if old and not refusal:
        manifest.recipe, manifest.vocabs = old.recipe, old.vocabs  # a finished manifest is never rewritten
        committed = dict(enumerate(old.files))

    # Earlier versions copied shards unchecked, so their rows may hold damage that has been repaired since.
    only_checked = force or any(was_ever_damaged(source.path) for source in sources)
    settings = PackSettings(folder, sources, manifest.recipe, manifest.vocab, only_checked)
    read = [(source.fingerprint, source.field) for source in sources]
    key = digest(KEY_VERSION, manifest.recipe, manifest.vocab.key(), read)
    size = settings.token_bytes // settings.files
    jobs = [PackJob(n, f"job-{key}-{n}.json", size, committed.get(n)) for n in range(settings.files)]
    origin = Origin(
        hub_models=sorted({model for source in sources for model in origin_of(source.path).hub_models}),
        shards=[(str(source.path), source.fingerprint) for source in sources],
    )
    copy_vocab = functools.partial(_copy_vocab, first)
    return PackPlan(settings, jobs, Target(folder, split, manifest, old, origin, copy_vocab))


def _copy_vocab(source: ShardReader, folder: Folder, manifest: PackedManifest) -> None:
    for vocab in manifest.vocabs:
        vocab.copy(source.path, folder)
