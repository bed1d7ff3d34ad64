"""From a build, a plan or a folder to the facts of its card."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tok.base.config import toml_key, toml_lines
from tok.base.errors import TokError
from tok.base.progress import Reporter
from tok.base.secrets import public
from tok.lineage.build_record import (
    FOLDERS,
    PLAN,
    SOURCES,
    VOCAB,
    BuildRecord,
    read_record,
    source_key,
    source_name,
)
from tok.lineage.note import Move, noted_place
from tok.lineage.staleness import stale_reasons
from tok.loader.data.phase import is_plan_file
from tok.loader.data.sources import Sources
from tok.reports.card.chains import Chain, chain_of
from tok.reports.card.facts import CardFacts, MadeFolder, PhaseCard, SourceCard, VocabCard
from tok.reports.card.sources import source_card
from tok.reports.inspection.folders import command_of, folders_in
from tok.reports.loading.forecast import forecast_of, open_plan
from tok.stages.driver.origin import origin_of
from tok.stages.staleness import input_changes
from tok.storage.folders.manifest import committed, has_manifest, peek, read_manifest
from tok.storage.marks import is_marked
from tok.storage.places import Place, publishable_path, sibling
from tok.storage.stores import store_at
from tok.vocab.folder import PerFieldManifest, VocabManifest


def gather(path: Place, with_examples: bool, reporter: Reporter) -> CardFacts:
    is_plan, doubts = is_plan_file(path), list[str]()
    out = path.parent if is_plan else path
    is_build = (not is_plan or path.name == PLAN) and store_at(out).list(SOURCES)
    record = read_record(out) if is_build else None
    plan, vocab_folders = None, list[Place]()
    if record is not None:
        chains, vocab_folders = _chains_of_build(out, record, doubts), [out / VOCAB]
        if record.is_finished and any(store_at(out).entries([PLAN])):
            plan = open_plan(out / PLAN, reporter)
            if not is_marked(store_at(out).read(PLAN)):
                doubts.append("The plan was changed after the build, so it does not follow from the recipe.")
    elif is_plan:
        plan = open_plan(path, reporter)
        names = _distinct([publishable_path(name) for name in plan.names])
        chains = [chain_of(name, rows.reader.path) for name, rows in zip(names, plan.rows, strict=True)]
    else:
        chains, vocab_folders = _chains_in(path)
    doubts += _doubts_of(chains, reporter)
    by_content = {folder.manifest.content(): chain.name for chain in chains for folder in chain.cleaned}
    advance, sources = reporter.step("reading the sources", None), []
    for chain in chains:
        sources.append(source_card(chain, by_content, with_examples))
        advance(0)
    phases: list[PhaseCard] = []
    if plan is not None:
        sources, phases = _with_plan(plan, chains, sources)
    return CardFacts(
        sources=sources,
        phases=phases,
        vocabs=_vocabs(chains, vocab_folders),
        recipe=public(_as_toml(record.recipe)) if record else None,
        versions=_versions(chains, vocab_folders),
        doubts=doubts,
    )


def _chains_of_build(out: Place, record: BuildRecord, doubts: list[str]) -> list[Chain]:
    if not record.is_finished:
        doubts.append("The last build did not finish, so its folders may not follow from the recipe.")
    chains = []
    for name in record.sources:
        folders = [out / source_key(name, stage) for stage in FOLDERS]
        finished = [folder for folder in folders if has_manifest(folder)]
        chains += [chain_of(name, folder) for folder in finished[-1:]]
        if folders[-1] not in finished:
            doubts.append(f"{name} has no rows.")
    for chain in chains if record.is_finished else ():
        built = (record.steps.get(source_key(chain.name, stage)) for stage in FOLDERS)
        if not {one.manifest.content() for one in chain.folders} <= {step.content for step in built if step}:
            doubts.append(f"{chain.name} was changed after the build, so it does not follow from the recipe.")
    if not chains:
        raise TokError(f"{out} holds nothing that is finished", "Run `tok build` to its end.")
    return chains


def _chains_in(path: Place) -> tuple[list[Chain], list[Place]]:
    """Return a source for each folder there that no other was made from, and the folders of vocabularies."""
    kinds = {folder.absolute(): found.kind for folder in folders_in(path) if (found := peek(folder))}
    if not kinds:
        committed(path)  # which says why
    vocabs = [folder for folder, kind in kinds.items() if kind == "vocab"]
    for folder in (folder for folder, kind in kinds.items() if kind == "vocabs"):
        vocabs += [folder / name for name in read_manifest(folder, PerFieldManifest)[0].folders.values()]
    chains = [
        chain_of(source_name(folder), folder)
        for folder, kind in kinds.items()
        if not kind.startswith("vocab")
    ]
    covered = set()
    for chain in chains:
        covered |= {str(folder.path) for folder in chain.folders[:-1]}
        covered |= {
            str(sibling(one.path, split)) for one in chain.folders for split in one.manifest.listed_siblings()
        }
    return [chain for chain in chains if str(chain.folders[-1].path) not in covered], vocabs


def _distinct(names: list[str]) -> list[str]:
    return [name if names.count(name) == 1 else f"{name} ({place + 1})" for place, name in enumerate(names)]


def _doubts_of(chains: Sequence[Chain], reporter: Reporter) -> Iterator[str]:
    check_inputs = functools.partial(input_changes, reporter, may_read=False)
    for chain in chains:
        if reasons := stale_reasons(chain.folders[-1].path, check_inputs):
            reporter.warn(reasons[0])  # it has paths, and so is not for the card
            yield f"{chain.name} is stale: something that it was made from has changed since."
        if not chain.is_whole:
            yield f"Not all the folders that {chain.name} was made from are there, so less is known of it."


def _with_plan(
    plan: Sources, chains: Sequence[Chain], sources: Sequence[SourceCard]
) -> tuple[list[SourceCard], list[PhaseCard]]:
    """Return the sources with what the plan draws from each, and its phases."""
    by_path = {str(chain.folders[-1].path): chain.name for chain in chains}
    planned = zip(plan.names, plan.rows, strict=True)
    names = [by_path.get(str(rows.reader.path), publishable_path(name)) for name, rows in planned]
    forecast = forecast_of(plan)
    by_name = dict(zip(names, forecast["sources"].values(), strict=True))
    read = []
    for source in sources:
        own = by_name.get(source.name, {"passes": 0.0, "tokens": 0, "share": 0.0})
        read.append(replace(source, passes=own["passes"], tokens_drawn=own["tokens"], share=own["share"]))
    phases: list[PhaseCard] = []
    for phase, drawn in zip(plan.schedule.phases, forecast["phases"], strict=True):
        end = {name: weight / sum(phase.weights) for name, weight in zip(names, phase.weights, strict=True)}
        shape = {key: drawn[key] for key in ("tokens", "rows", "seq_len", "batch_size", "ramp")}
        phases.append(PhaseCard(**shape, start=phases[-1].end if drawn["ramp"] else end, end=end))
    return read, phases


def _vocabs(chains: Sequence[Chain], folders: Sequence[Place]) -> list[VocabCard]:
    """Return the vocabularies of the sources' ids, or where there are no sources, those in the folders."""
    learned, used = dict[str, VocabCard](), dict[str, VocabCard]()
    for folder in dict.fromkeys([*folders, *_noted_vocabs(chains)]):
        with contextlib.suppress(TokError):  # it is gone, or is not from `tok vocab`
            manifest, fingerprint = read_manifest(folder, VocabManifest)
            (file,) = (file for file in manifest.files if file.name == "tokenizer.json")
            made = MadeFolder(
                "vocab", public(command_of("vocab", manifest.recipe)), manifest.content(), fingerprint
            )
            learned[file.checksum] = VocabCard(
                manifest.size, file.checksum, [], made if manifest.recipe else None
            )
    for chain in chains:
        for stored in getattr(chain.last, "vocabs", ()):
            own = VocabCard(
                stored.size, stored.file.checksum, origin_of(chain.folders[-1].path).hub_models, None
            )
            used.setdefault(own.checksum, learned.get(own.checksum, own))
    return list((used or learned).values())


def _noted_vocabs(chains: Sequence[Chain]) -> list[Place]:
    places = []
    for shards in (shards for chain in chains for shards in chain.shards):
        origin = origin_of(shards.path)
        places += [
            noted_place(shards.path, Move.of(shards.path, origin).find(path)) for path in origin.vocabs
        ]
    return list(filter(None, places))


def _versions(chains: Sequence[Chain], vocab_folders: Sequence[Place]) -> dict[str, list[str]]:
    folders = [folder for chain in chains for folder in chain.folders]
    pairs = {
        pair
        for path in (*vocab_folders, *(one.path for one in folders))
        for pair in origin_of(path).versions.items()
    }
    for manifest in (folder.manifest for folder in folders):
        if isinstance(manifest.recipe, dict) and "resiliparse" in manifest.recipe:
            pairs.add(("resiliparse", manifest.recipe["resiliparse"]))
        engines = (vocab.engine.partition(" ") for vocab in getattr(manifest, "vocabs", ()))
        pairs |= {(name, f"{major}.x") for name, _, major in engines if major}
    names = sorted({name for name, _ in pairs}, key=lambda name: (name != "tok", name))
    return {name: sorted(version for own, version in pairs if own == name) for name in names}


def _as_toml(recipe: Mapping[str, Any]) -> str:
    tables = {
        key: value
        for key, value in recipe.items()
        if key in ("source", "phase", "vocab", *FOLDERS) and not isinstance(value, str)
    }
    sections = [toml_lines({key: value for key, value in recipe.items() if key not in tables})]
    for name, source in tables.pop("source", {}).items():
        own = {key: value for key, value in source.items() if key not in FOLDERS}
        sections.append([f"[source.{toml_key(name)}]", *toml_lines(own)])
        sections += [
            [f"[source.{toml_key(name)}.{key}]", *toml_lines(source[key])] for key in source if key not in own
        ]
    phases = tables.pop("phase", [])
    sections += [[f"[{name}]", *toml_lines(table)] for name, table in tables.items() if table]
    sections += [["[[phase]]", *toml_lines(phase)] for phase in phases]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)
