"""The options of `tok import` and `tok.import_ids`."""

from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal

from tok.base.errors import require
from tok.base.options import SELECTING, Option
from tok.corpus.options import SPLIT_NAMES, HeldOutOptions
from tok.stages.options import ShardWritingOptions
from tok.vocab.options import USUAL_VOCAB, OneVocab, VocabOptions


class ImportOptions(ShardWritingOptions, VocabOptions, HeldOutOptions):
    inputs: Annotated[Any, Option("Files, folders, globs or URLs.", flags=())]
    vocab: OneVocab = USUAL_VOCAB
    _: KW_ONLY
    from_: Annotated[Literal["megatron", "llmc", "nanogpt", "npy", "ids"], Option("The kind of file.")]
    dtype: Annotated[
        Literal["uint8", "uint16", "uint32", "int16", "int32", "int64"] | None,
        Option(
            "The type of ids in a file with no header.", "TYPE", unset="uint16, or uint32 above 65,536 pieces"
        ),
    ] = None
    field: Annotated[str | None, Option("The column of ids.", "NAME", unset="input_ids")] = None
    loss_mask: Annotated[
        str | None,
        Option(
            "The column of labels, or of 0s and 1s.",
            "NAME|none",
            unset="labels, or a known mask",
            words=("none",),
        ),
    ] = None
    split: Annotated[
        str | None,
        Option("One split, or all as one.", "NAME|all", SELECTING, unset="every split", words=SPLIT_NAMES),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self.dtype is None or self.from_ in ("nanogpt", "npy"),
            f"--dtype does not apply to --from {self.from_}, whose files name their type",
            "Leave it out.",
        )
        require(
            self.from_ == "ids" or (self.field is None and self.loss_mask is None),
            f"--field and --loss-mask do not apply to --from {self.from_}, whose files have no columns",
            "Leave them out.",
        )
