"""Preparing `tok pack`: claim a folder, refuse what would replace other rows, and list a job for each file.

A job's key holds a digest of the shards' content, so an equal key proves that the input is unchanged.
"""

import functools
import os
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from tok.base.arrays import Int64s, offsets_of
from tok.base.errors import TokError
from tok.base.hashing import digest
from tok.stages.driver.jobs import Job, JobList, JobRecord, Target
from tok.stages.driver.origin import origin_of
from tok.stages.driver.provenance import begin_origin, parent_at
from tok.stages.driver.recipes import recipe_refusal
from tok.stages.pack.bounds import Survey, survey
from tok.stages.pack.framing import frame_pieces
from tok.stages.pack.options import PackOptions
from tok.storage.folders.folder import Folder
from tok.storage.places import Place, as_place
from tok.tokens.packed.manifest import PackedManifest, PackedSource, Packing
from tok.tokens.shards.reader import ShardReader
from tok.tokens.token_arrays import MASK, TokenRole
from tok.vocab.stored import StoredVocab

KEY_VERSION = 1  # changing it would orphan all unfinished work
MOST_DOCUMENTS = 500_000  # in a file, on average; a job's memory follows this


class PackSettings(msgspec.Struct, frozen=True, dict=True):
    """The settings that the jobs of one folder share."""

    folder: Folder
    sources: list[ShardReader]
    packing: Packing
    vocab: StoredVocab
    survey: Survey | None = None  # only with bounds on length

    @functools.cached_property
    def shards(self) -> list[tuple[ShardReader, int]]:
        """Every shard, as its folder and its index there."""
        return [(source, index) for source in self.sources for index in range(len(source.manifest.shards))]

    @functools.cached_property
    def block_starts(self) -> list[Int64s]:
        """For each shard, the chosen tokens before each of its blocks. They are counted now if the survey lacks them."""
        assert self.survey is not None
        if self.survey.block_starts is not None:
            return self.survey.block_starts
        return survey(self.sources, self.survey.sources, self.packing).block_starts or []

    @functools.cached_property
    def token_starts(self) -> Int64s:
        """The tokens to be packed that come before each shard, with their total last."""
        if self.survey is not None:
            return offsets_of([int(starts[-1]) for starts in self.block_starts])
        return offsets_of([source.manifest.shards[i].tokens[source.field] for source, i in self.shards])

    @functools.cached_property
    def document_starts(self) -> Int64s:
        return offsets_of([source.manifest.shards[i].documents for source, i in self.shards])

    @property
    def has_remote_source(self) -> bool:
        return any(source.is_remote for source in self.sources)

    @property
    def shard_bytes(self) -> int:
        """The bytes of all the tokens in the shards."""
        return sum(
            source.token_count * np.dtype(source.manifest.vocabs[source.field].dtype).itemsize
            for source in self.sources
        )

    @property
    def token_bytes(self) -> int:
        """The bytes of the tokens that are to be packed, as the rows will hold them."""
        if self.survey is None:
            tokens = sum(source.token_count for source in self.sources)
        else:
            tokens = sum(source.chosen.tokens for source in self.survey.sources)
        return tokens * np.dtype(self.vocab.dtype).itemsize

    @property
    def files(self) -> int:
        """The number of packed files, and so of jobs."""
        if self.survey is None:
            documents = int(self.document_starts[-1])
        else:
            documents = sum(source.chosen.documents - source.empty for source in self.survey.sources)
        for_bytes = -(-self.token_bytes // self.packing.file_bytes)
        for_documents = -(-documents // MOST_DOCUMENTS)
        wanted = max(for_bytes, for_documents)
        return max(1, min(wanted, documents))


@dataclass(frozen=True)
class PackJob(Job):
    index: int  # of the file that it writes


PackJobs = JobList[PackedManifest, PackSettings, PackJob]


def token_arrays_of(sources: list[ShardReader]) -> list[TokenRole]:
    return sorted({role for source in sources for role in source.packed_roles})


def as_source(shards: ShardReader) -> PackedSource:
    """Return the manifest's entry for a folder of shards. Its empty documents are not counted yet."""
    return PackedSource(
        shards.fingerprint, len(shards), shards.token_count, shards.manifest.content(shards.field)
    )


def prepare_folder(
    folder: Folder,
    split: str,
    sources: list[ShardReader],
    packing: Packing,
    vocab: StoredVocab,
    options: PackOptions,
) -> PackJobs:
    """Claim the folder for one split's rows, and return its jobs."""
    first = sources[0]
    manifest = PackedManifest(
        rows=0,
        tokens=0,
        fields=[first.fields[first.field]],
        vocabs=[vocab],
        recipe=packing,
        sources=list(map(as_source, sources)),
        siblings={},
        files=[],
        token_arrays=token_arrays_of(sources),
        made_from=[source.manifest.as_step() for source in sources],
    )
    if not any(source.tokens for source in manifest.sources):
        raise TokError(f"{first.path} holds no tokens", "Check the corpus that it was made from.")
    old = folder.claim(PackedManifest, options.force)
    refusal = old and _refusal(folder, old, manifest)
    if refusal and not options.force:
        raise refusal
    committed = []
    if old and not refusal:
        # Even what does not change the rows stays as it is, since it is part of the jobs' keys.
        manifest.recipe, manifest.vocabs = old.recipe, old.vocabs
        if vocab.given_template or MASK in manifest.token_arrays:  # another template may give the same rows
            manifest.vocabs = [old.vocab.with_template_of(vocab)]
        committed = old.files

    surveyed = _survey(folder, sources, manifest, None if refusal else old) if packing.has_bounds else None
    settings = PackSettings(folder, sources, manifest.recipe, manifest.vocab, surveyed)
    read = [source.content for source in manifest.sources]
    key = digest(KEY_VERSION, manifest.recipe, manifest.vocab.key(), read)
    size = settings.token_bytes // settings.files
    # The key proves the input unchanged, so it serves as each job's hint too.
    records = [JobRecord(file, [list(file.files)], hint=key) for file in committed]
    jobs = [
        PackJob(f"{key}-{n}", key, size, f"file {n}", index=n, committed=records[n : n + 1])
        for n in range(settings.files)
    ]
    entries = zip(sources, manifest.sources, strict=True)
    origin = msgspec.structs.replace(
        begin_origin("pack", options),
        hub_models=sorted({model for source in sources for model in origin_of(source.path).hub_models}),
        parents=[parent_at(source.path, entry.fingerprint, entry.content) for source, entry in entries],
    )
    copy_vocab = functools.partial(manifest.vocab.copy, [first.path, *_main_folders(options)])
    return JobList(settings, jobs, [Target(folder, split, manifest, old, origin, copy_vocab)])


def _survey(
    folder: Folder, sources: list[ShardReader], new: PackedManifest, same: PackedManifest | None
) -> Survey:
    """Return what the bounds choose. No length is read if the folder holds all the `same` rows already."""
    if same is None or not all(map(folder.holds, same.all_files())):
        return survey(sources, new.sources, new.recipe)
    pairs = zip(same.sources, new.sources, strict=True)
    return Survey([msgspec.structs.replace(old, fingerprint=now.fingerprint) for old, now in pairs])


def _main_folders(options: PackOptions) -> list[Place]:
    """Return the folders that the user named. The vocabulary of every split is put together from theirs."""
    paths = [options.shards] if isinstance(options.shards, str | os.PathLike) else options.shards
    return list(map(as_place, paths))


def _refusal(folder: Folder, old: PackedManifest, new: PackedManifest) -> TokError | None:
    """Return the error for a run that would replace the folder's rows, or None if it gives the same rows."""
    if old.fields != new.fields:
        return folder.refusal("it was packed with another field")
    if len(old.sources) != len(new.sources) or not all(map(PackedSource.is_same, old.sources, new.sources)):
        return folder.refusal("it was packed with other shards")
    # A split may have only the shards of the vocabulary that was extended.
    if old.vocab.file != new.vocab.file:
        return folder.refusal("it was packed with another vocabulary")
    if refusal := recipe_refusal(folder, PackOptions, _framed_recipe(old), _framed_recipe(new)):
        return refusal
    # The start token matters only where it is in the frame.
    if old.vocab.ids | {"bos": None} != new.vocab.ids | {"bos": None}:
        return folder.refusal("it was packed with other special tokens")
    return None


def _framed_recipe(manifest: PackedManifest) -> dict[str, Any]:
    """Return the recipe with the frame's tokens written out, as the options would name them."""
    recipe = msgspec.structs.asdict(manifest.recipe)
    for role, piece in zip(("bos", "eos"), frame_pieces(manifest.recipe, manifest.vocab), strict=True):
        recipe[role] = piece
        recipe[f"no_{role}"] = piece is None and manifest.recipe.frame != "none"
    return recipe
