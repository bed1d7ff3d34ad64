"""Checks, for `model=`, that a model will read the batches of tok.Documents and tok.Fields as they are meant."""

from collections.abc import Sequence
from typing import Any

from tok.base.errors import TokError
from tok.base.labels import LABEL_COLUMNS
from tok.base.progress import warn
from tok.base.sizes import counted
from tok.corpus.fields import listed
from tok.loader.integrations.architectures.given import GivenModel, config_of, has_head
from tok.loader.integrations.model_vocab import fits_rows
from tok.loader.rows.documents.framed import FramedRows
from tok.loader.rows.rows import Rows


def check_documents(model: Any, rows: Rows, keys: Sequence[str]) -> None:
    """Raise or warn. The labels have been renumbered by the config, if it names them."""
    if not isinstance(rows, FramedRows) or rows.has_mask:
        return
    text = config_of(model).get_text_config()
    if getattr(text, "pad_token_id", None) not in (None, rows.facts["pad id"][0]):
        _check_other_pad(GivenModel(model), rows)
    if "labels" in keys and not rows.gives_tags and getattr(text, "summary_type", None) == "last":
        raise TokError(
            f"{text.model_type} sums a row up at its last place, and tok pads on the right",
            "Give the config summary_type='first', or pad on the left with the tokenizer of vocab.to_transformers().",
        )
    if "labels" in keys and has_head(model, "Classification"):
        _check_outputs(config_of(model).num_labels, rows)


def _check_other_pad(model: GivenModel, rows: FramedRows) -> None:
    """Raise unless it does no harm that the model pads with another token than the data."""
    theirs, ours, size = model.config.pad_token_id, rows.facts["pad id"][0], rows.stored[0].size
    if model.config.name_or_path and not fits_rows(size, model.config.vocab_size):
        raise TokError(
            f"the model has {model.config.vocab_size:,} pieces and pads with {theirs}, and the vocabulary of "
            f"{rows.shards.path} has {size:,} and pads with {ours}",
            "Shard with the model's own vocabulary.",
        )
    if has_head(model.given, "SequenceClassification") and not model.is_encoder():
        raise TokError(
            f"{model.name} finds the end of a row by its pad_token_id {theirs}, and the data pads with {ours}",
            f"Set model.config.pad_token_id = {ours}, or name the model's with `tok shard --pad`.",
        )


def _check_outputs(outputs: int, rows: FramedRows) -> None:
    shards = rows.shards
    columns = [shards.tags] if rows.gives_tags else [rows.column_of.get(name) for name in LABEL_COLUMNS[::-1]]
    column = next((number for number in columns if number is not None), None)
    labels = None if column is None else shards.labels_of(column)
    if column is None or labels is None or len(labels) == outputs or (outputs, len(labels)) == (1, 2):
        return
    cause = (
        f"the model has {counted(outputs, 'output')}, and {shards.manifest.kept[column]!r} of {shards.path} has "
        f"{counted(len(labels), 'label')}: {listed(labels)}"
    )
    advice = "Give the model an id2label that names each output."
    if len(labels) > outputs or rows.gives_tags or shards.row_width(column):
        raise TokError(cause, advice)
    warn(f"{cause}; a folder with the other labels would number them otherwise. {advice}")
