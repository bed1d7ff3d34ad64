"""Picks, for `model=`, the keys of a batch that is made of shards."""

from typing import Any

from tok.base.labels import LABEL_COLUMNS
from tok.loader.rows.documents.framed import FramedRows
from tok.loader.rows.rows import Rows
from tok.loader.tasks.fields import Fields
from tok.loader.tasks.task import Task

# These only compare two tokens' types, and so have no `type_vocab_size`.
TYPES_BY_COMPARING = ("funnel", "xlnet")


def keys_of_documents(task: Task, rows: Rows, config: Any) -> list[str]:
    needed = [*task.default_keys(for_transformers=True), *rows.own_keys]
    if isinstance(rows, FramedRows):
        needed += [key for key, highest in rows.typed_keys.items() if _takes_types(config, highest)]
    if type(task) is Fields:  # its batch goes to a loss, which may want any column
        needed += rows.kept
    elif "labels" in rows.own_keys:  # those are the tokens' own, so an answer's label keeps its name
        needed += rows.answer_labels
    elif "labels" not in needed and set(LABEL_COLUMNS) & set(rows.kept):
        needed.append("labels")
    return needed


def _takes_types(config: Any, highest: int) -> bool:
    """Return whether the model knows so many token types. GPT-2 takes the key too, but reads it as tokens."""
    text = config.get_text_config()
    if (count := getattr(text, "type_vocab_size", None)) is not None:
        return bool(count > highest)
    return text.model_type in TYPES_BY_COMPARING
