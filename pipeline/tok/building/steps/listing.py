"""The steps of a build in the order in which they run, each with the steps whose folders it reads."""

from tok.building.file.paths import resolved
from tok.building.file.reading import BuildFile
from tok.building.steps.cleaning import CleanStep
from tok.building.steps.learning import VocabStep
from tok.building.steps.step import BuildStep
from tok.building.steps.tokens import LoadedVocabs, PackStep, ShardStep
from tok.lineage.build_record import BuildRecord, source_key
from tok.storage.places import Place


def list_steps(file: BuildFile, out: Place, record: BuildRecord) -> list[BuildStep]:
    cleans: dict[str, CleanStep] = {}
    for source in file.sources:
        clean = CleanStep(source.name, out, source_key(source.name, "clean"), source.clean, file.base)
        clean.above = [] if clean.options.dedup == "none" else list(cleans.values())
        cleans[source.name] = clean
    learning: list[VocabStep] = []
    if file.vocab is not None:
        learning = [VocabStep(out, file.vocab, file.base)]
        learning[0].above = [cleans[name] for name in file.vocab.weights]
    steps: list[BuildStep] = [*cleans.values(), *learning]
    vocabs = LoadedVocabs()
    for source in file.sources:
        shard = ShardStep(source.name, out, source_key(source.name, "shard"), source.shard, file.base, vocabs)
        shard.above = [cleans[source.name], *(() if "vocab" in source.shard else learning)]
        if learning and "vocab" in source.shard:
            learning[0].refuse_as_given(resolved(source.shard, file.base)["vocab"], source.name)
        pack = PackStep(source.name, out, source_key(source.name, "pack"), source.pack, file.base)
        pack.above = [shard]
        steps += [shard, pack]
    for step in steps:
        step.check()
        step.record = record.steps.get(step.key)
    return steps
