"""The facts of one source: its folders go in, and what the card says of it comes out."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from tok.base.errors import TokError
from tok.base.secrets import public
from tok.corpus.options import Reading
from tok.corpus.reading.peeking import first_texts
from tok.lineage.build_record import source_name
from tok.lineage.note import lineage_of
from tok.reports.card.chains import Chain, CleanedFolder
from tok.reports.card.facts import MadeFolder, Quotation, SourceCard
from tok.reports.card.sampling import ShardWindow, decoded_bytes_per_token, length_counts, windows_of
from tok.reports.inspection.folders import command_of, implied_by_shards
from tok.reports.inspection.funnel import funnel_of
from tok.stages.clean.reopening import fields_of, reopen
from tok.stages.driver.origin import manifest_of
from tok.storage.places import as_place, sibling
from tok.tokens.packed.reader import Packed
from tok.tokens.shards.manifest import ShardsManifest
from tok.tokens.shards.reader import ShardReader

NAMED_FILES = 3
QUOTED_DOCUMENTS, QUOTED_CHARACTERS = 3, 500
OWN_FILE = "input files that are themselves excluded"


def source_card(chain: Chain, names: Mapping[str, str], with_examples: bool) -> SourceCard:
    """Return the facts of a source. `names` has the name of each source by the content of its cleaned corpus."""
    packed, last = None if chain.packed is None else chain.packed.manifest, chain.last
    windows = [
        window for reader in chain.shards for window in windows_of(reader, _fields_read(reader, chain))
    ]
    documents = sum(len(reader) * len(_fields_read(reader, chain)) for reader in chain.shards)
    tokens = sum(
        shard.tokens[field]
        for reader in chain.shards
        for shard in reader.manifest.shards
        for field in _fields_read(reader, chain)
    )
    counted = _counted_bytes_per_token(chain)
    inputs = [file for folder in chain.cleaned or chain.shards for file in folder.manifest.inputs]
    inputs = inputs if chain.is_whole else []
    return SourceCard(
        name=chain.name,
        files=[name.rpartition("/")[2] for name, _ in inputs[:NAMED_FILES]],
        file_count=len(inputs),
        input_bytes=sum(size or 0 for _, size in inputs),
        funnel=list(map(_without_names, funnel_of(last.as_step()))),
        documents=last.account.kept,
        tokens=getattr(last, "tokens", None),
        rows=packed.rows if packed else None,
        seq_len=packed.recipe.seq_len if packed else None,
        splits=_other_splits(chain),
        languages=_summed(
            {one.language: one.kept for one in folder.manifest.languages if one.kept}
            for folder in chain.cleaned
        ),
        lengths=length_counts(windows, tokens / max(1, documents)),
        bytes_per_token=counted or decoded_bytes_per_token(windows),
        is_bytes_per_token_estimate=counted is None,
        lost_to_sources=_summed(one for folder in chain.cleaned for one in _lost_to_sources(folder, names)),
        lost_to_benchmarks=_summed(map(_lost_to_benchmarks, chain.cleaned)),
        folders=list(map(_made_folder, chain.folders)),
        examples=list(_examples(chain, windows)) if with_examples else [],
    )


def _fields_read(reader: ShardReader, chain: Chain) -> Sequence[int]:
    return range(len(reader.fields)) if chain.packed is None else [reader.field]


def _summed(counts: Iterator[Mapping[str, int]]) -> dict[str, int]:
    total = Counter[str]()
    for one in counts:
        total.update(one)
    return dict(total.most_common())


def _without_names(step: dict[str, Any]) -> dict[str, Any]:
    """Return a step of the funnel without its inputs' paths, or the keys of records, which may be data."""
    account = {key: value for key, value in step["account"].items() if key != "unread"}
    return {"stage": step["stage"], "account": account, "made_from": step["made_from"]}


def _other_splits(chain: Chain) -> dict[str, int]:
    last = chain.folders[-1]
    if isinstance(last, CleanedFolder):
        return _summed({file.split: file.documents} for file in last.manifest.files if file.split != "train")
    found = {
        split: manifest_of(sibling(last.path, split), type(last.manifest)) for split in last.manifest.siblings
    }
    return {split: manifest.account.kept for split, manifest in found.items() if manifest}


def _counted_bytes_per_token(chain: Chain) -> float | None:
    """Return the bytes that cleaning kept for each token of all splits, if just those texts were tokenized."""
    if len(chain.cleaned) != 1 or len(chain.shards) != 1 or not chain.is_whole:
        return None
    cleaned, shards = chain.cleaned[0].manifest, chain.shards[0]
    reading = msgspec.convert(shards.manifest.recipe["reading"], Reading)
    fields = fields_of(cleaned)
    is_same_text = (list(reading.fields), list(map(str, reading.compose))) == (
        fields.get("field", []),
        fields.get("compose", []),
    )
    others = (manifest_of(sibling(shards.path, split), ShardsManifest) for split in shards.manifest.siblings)
    splits = [shards.manifest, *filter(None, others)]
    if not is_same_text or shards.framed or sum(one.documents for one in splits) != cleaned.kept:
        return None
    return cleaned.kept_bytes / max(1, sum(one.tokens for one in splits)) or None


def _lost_to_sources(folder: CleanedFolder, names: Mapping[str, str]) -> Iterator[dict[str, int]]:
    noted = {one.content: as_place(one.path) for one in lineage_of(folder.path).after}
    for earlier in folder.manifest.after:
        name = f"the corpus {earlier.content}"
        if place := noted.get(earlier.content):
            name = source_name(place)
        yield {names.get(earlier.content, name): earlier.documents}


def _lost_to_benchmarks(folder: CleanedFolder) -> dict[str, int]:
    by_file = folder.manifest.excluded_files
    rest = folder.manifest.account.count("excluded") - sum(by_file.values())
    return by_file | ({OWN_FILE if by_file else "all that was excluded": rest} if rest else {})


def _made_folder(folder: Packed | ShardReader | CleanedFolder) -> MadeFolder:
    manifest = folder.manifest
    implied = implied_by_shards(folder) if isinstance(folder, ShardReader) else {}
    command = command_of(manifest.KIND, msgspec.to_builtins(manifest.recipe), **implied)
    return MadeFolder(manifest.as_step().stage, public(command), manifest.content(), folder.fingerprint)


def _examples(chain: Chain, windows: Sequence[ShardWindow]) -> Iterator[Quotation]:
    for text in _first_documents(chain, windows)[:QUOTED_DOCUMENTS]:
        cut = "…" if len(text) > QUOTED_CHARACTERS else ""
        yield Quotation("A document that was kept", public(text)[:QUOTED_CHARACTERS] + cut)
    for folder in chain.cleaned:
        for group in folder.manifest.groups[:QUOTED_DOCUMENTS]:
            yield Quotation(
                f"The start of a document that the input had {group.documents:,} times", public(group.text)
            )


def _first_documents(chain: Chain, windows: Sequence[ShardWindow]) -> list[str]:
    """Return them from the cleaned corpus, or else as their tokens spell them. No held-out one is quoted."""
    for folder in chain.cleaned:
        with contextlib.suppress(TokError):  # its files are gone
            _, corpus = reopen(folder.path, folder.manifest)
            listed = zip(corpus.sources, folder.manifest.files, strict=True)
            return first_texts(corpus.part([source for source, entry in listed if entry.split == "train"]))[0]
    for window in windows:
        starts = window.offsets[: QUOTED_DOCUMENTS + 1]
        stops = np.minimum(starts[1:], starts[:-1] + QUOTED_CHARACTERS)
        return [
            window.decoded(start, stop) for start, stop in zip(starts.tolist(), stops.tolist(), strict=False)
        ]
    return []
