"""The options of the commands that only look."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any

from tok.base.errors import require
from tok.base.options import RUNNING, Option, ProgressOptions, as_names, at_least, number
from tok.corpus.options import CorpusOptions, SampleOptions, Split, TakesCorpus
from tok.run.options import WorkerOptions
from tok.stages.options import OUT_FLAGS
from tok.storage.places import Location
from tok.vocab.options import USUAL_VOCAB, OneField, OneVocab, VocabByField, VocabLike, VocabOptions

STEP = "A training step: give these as tok.Loader had them"
TIME = number(lambda value: value > 0, "Give a time above 0.")


class CompareOptions(WorkerOptions, CorpusOptions, SampleOptions):
    vocabs: Annotated[
        VocabLike | Sequence[VocabLike] | Mapping[str, VocabLike],
        Option("The vocabularies, as a list or as a dict by name.", flags=()),
    ]
    on: Annotated[Any, Option("A corpus to measure them on.", "INPUT")] = None
    _: KW_ONLY
    text: Annotated[str | None, Option("Show how each splits this text, instead.", "TEXT")] = None
    by: Annotated[
        str | None, Option("Give a row for each value of this field, such as lang or meta.source.", "FIELD")
    ] = None
    split: Split = "all"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.by is None:
            return
        require(self.by.strip(), "--by needs the name of a field", "Give one, such as lang.")
        require(self.text is None, "--by does not combine with --text", "Name a corpus with --on instead.")
        require(
            not any("=" in field for field in as_names(self.field)),
            "--by does not combine with paired files, whose lines have no other fields",
            "Leave it out: each of the files gets a table of its own.",
        )


class CatOptions(WorkerOptions, CorpusOptions, SampleOptions, TakesCorpus):
    _: KW_ONLY
    split: Split = "train"
    keep: Annotated[Sequence[str], Option("Also print this column, such as a label.", "NAME")] = ()


class EncodeOptions(WorkerOptions, VocabOptions, CorpusOptions, TakesCorpus):
    _: KW_ONLY
    vocab: VocabByField = USUAL_VOCAB
    pieces: Annotated[bool, Option("Print the pieces instead of their ids.")] = False


class DecodeOptions(VocabOptions, ProgressOptions):
    _: KW_ONLY
    vocab: OneVocab = USUAL_VOCAB
    field: OneField = None
    jsonl: Annotated[bool, Option("Print JSON Lines, which keep the text's newlines.")] = False
    skip_special: Annotated[bool, Option("Leave special tokens out.")] = False
    step: Annotated[
        int | None, Option("Print the rows of this step, counted from 0.", "N", STEP, at_least(0))
    ] = None
    state: Annotated[
        Location | None,
        Option("The loader's state_dict() as JSON, in place of the options below.", "FILE", STEP),
    ] = None
    batch_size: Annotated[int | None, Option("Rows for each rank.", "B", STEP, at_least(1))] = None
    world_size: Annotated[int, Option("How many ranks there were.", "W", STEP, at_least(1))] = 1
    seed: Annotated[int, Option("The loader's seed.", "S", STEP)] = 0
    shuffle: Annotated[bool, Option("Whether it shuffled.", section=STEP)] = True
    shuffle_buffer: Annotated[int, Option("Its window, in rows.", "N", STEP, at_least(1))] = 32_768
    drop_last: Annotated[bool, Option("Whether it dropped an epoch's short last step.", section=STEP)] = True
    lanes: Annotated[int, Option("How many lanes it had.", "N", STEP, at_least(1))] = 1
    max_length: Annotated[
        int | None, Option("That of tok.Documents, for conversations.", "N", STEP, at_least(3))
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self.state is None or self.step is not None, "--state needs a step to print", "Give --step N."
        )


class InspectOptions(ProgressOptions):
    _: KW_ONLY
    doc: Annotated[int | None, Option("Show this document of a shards folder.", "N", check=at_least(0))] = (
        None
    )
    row: Annotated[int | None, Option("Show this row of a packed folder.", "N", check=at_least(0))] = None
    cause: Annotated[
        str | None,
        Option("Show a sample of what a cleaned corpus lost for this cause, or in this step.", "NAME"),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [f"--{name}" for name in ("doc", "row", "cause") if getattr(self, name) is not None]
        require(len(given) < 2, f"{' and '.join(given)} do not combine", "Give one of them.")


class ReportOptions(ProgressOptions):
    path: Annotated[Location, Option("A build's output, a plan, or any of tok's folders.", flags=())] = (
        "tok-out"
    )
    _: KW_ONLY
    out: Annotated[
        Location | None,
        Option("The file to write, such as card.html or README.md.", "FILE", flags=OUT_FLAGS, unset="none"),
    ] = None
    html: Annotated[bool, Option("Make a page, and not Markdown, whatever the file is called.")] = False
    examples: Annotated[bool, Option("Also quote a few documents of each source.")] = False
    force: Annotated[bool, Option("Replace that file, even if tok did not write it.", section=RUNNING)] = (
        False
    )


class BenchOptions(WorkerOptions):
    _: KW_ONLY
    seconds: Annotated[float, Option("About how long to take.", "S", check=TIME)] = 20
    batch_size: Annotated[int, Option("Rows in a batch.", "N", check=at_least(1))] = 32
    device: Annotated[str | None, Option("Also load to this device.", "NAME", unset="a GPU, if any")] = None
    step_ms: Annotated[
        float | None, Option("Simulate a training step, and report the wait.", "MS", check=TIME)
    ] = None
