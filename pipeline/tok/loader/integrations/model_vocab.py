"""Checks, for `model=`, that the model's embeddings are those of the data's vocabulary.

After `tok.adapt_model`, the config says which vocabulary they are for. Without that record, only their number can
tell a model that is built for an extended or pruned vocabulary from one that still has the old rows.
"""

from collections.abc import Mapping
from typing import Any

from tok.base.errors import TokError
from tok.base.progress import warn
from tok.loader.rows.rows import Rows
from tok.vocab.files.old_ids import OldIds, old_ids_of
from tok.vocab.vocabulary import Vocab, definition_of, pieces_checksum

# A matrix may have this many rows past its vocabulary, or this share of it.
PADDING_ROWS, PADDING_SHARE = 128, 0.03
USUAL_MULTIPLE = 64  # of the rows of a padded matrix
SHARD_AGAIN = "Shard the text again, with the vocabulary that you gave to tok.adapt_model."


def check_model_vocab(config: Any, rows: Rows) -> None:
    """Raise if the model would read the data's ids as other pieces, and warn if it lacks some of them."""
    model_rows = getattr(config.get_text_config(), "vocab_size", None)
    vocabs, adapted = list(rows.vocabs().values()), getattr(config, "tok_adapted", None) or {}
    if not model_rows or not vocabs:
        return
    for vocab in vocabs if adapted else ():
        _check_adapted(adapted, vocab)
    vocab = vocabs[-1]
    if adapted and pieces_checksum(vocab) in (adapted["checksum"], adapted["old_checksum"]):
        return
    origin = _origin_of(vocab)
    if origin and (not adapted or origin.old_checksum == adapted["checksum"]):
        if not _is_built_for(len(vocab), origin.old_size, model_rows, bool(config.name_or_path)):
            raise _not_adapted(vocab, origin, model_rows)
    elif adapted:
        # After several extensions, the data may have any earlier vocabulary. A pruning leaves none that holds.
        if adapted["change"] == "prune" or len(vocab) > model_rows:
            raise TokError("the model was adapted to another vocabulary than the data's", SHARD_AGAIN)
    elif len(vocab) > model_rows:
        warn(f"the data's vocabulary has {len(vocab):,} pieces, and the model only {model_rows:,}")


def _origin_of(vocab: Vocab) -> OldIds | None:
    definition = definition_of(vocab)
    return old_ids_of(definition.side_files, definition.shown)


def _check_adapted(adapted: Mapping[str, str], vocab: Vocab) -> None:
    """Raise if the vocabulary is the one that the model was pruned from, or another that was made of its old one."""
    if pieces_checksum(vocab) == adapted["checksum"]:
        return
    if adapted["change"] == "prune" and pieces_checksum(vocab) == adapted["old_checksum"]:
        raise TokError(
            "the model's vocabulary was pruned from the data's, so the data's ids no longer hold", SHARD_AGAIN
        )
    origin = _origin_of(vocab)
    if origin and origin.old_checksum == adapted["old_checksum"]:
        raise TokError(
            f"the data's vocabulary and the model's were both made from {origin.old_name}, but in different ways",
            SHARD_AGAIN,
        )


def _is_built_for(size: int, old_size: int, model_rows: int, was_loaded: bool) -> bool:
    """Return whether so many rows are plainly those of the new vocabulary. `was_loaded` is false for a fresh model."""
    if model_rows < size:
        return False
    if model_rows == size:  # unless the new pieces just fill the padding that a published model came with
        looks_padded = model_rows % USUAL_MULTIPLE == 0 and old_size % USUAL_MULTIPLE != 0
        return not (was_loaded and looks_padded and fits_rows(old_size, model_rows))
    if was_loaded:
        return fits_rows(size, model_rows) and not fits_rows(old_size, model_rows)
    multiple = model_rows & -model_rows  # the largest power of two that divides it
    # The rows are then the new size rounded up, and not the old.
    is_rounded_up = model_rows - size < multiple <= model_rows - old_size
    return is_rounded_up or not fits_rows(old_size, model_rows)


def fits_rows(size: int, model_rows: int) -> bool:
    """Return whether so many rows are those of a vocabulary of this size, with at most some padding."""
    return 0 <= model_rows - size <= max(PADDING_ROWS, PADDING_SHARE * size)


def record_of(origin: OldIds, vocab: Vocab) -> dict[str, str]:
    """Return the `config.tok_adapted` of a model that suits this vocabulary."""
    return {"change": origin.change, "old_checksum": origin.old_checksum, "checksum": pieces_checksum(vocab)}


def _not_adapted(vocab: Vocab, origin: OldIds, model_rows: int) -> TokError:
    record = record_of(origin, vocab)
    changed = "extended" if origin.change == "extend" else "pruned"
    advice = "Call tok.adapt_model(model, vocab) first, with the data's vocabulary."
    if model_rows >= len(vocab):
        advice += f" If its rows are right already, set model.config.tok_adapted = {record}."
    return TokError(
        f"the data's vocabulary was {changed} from the {origin.old_size:,} pieces of {origin.old_name} to "
        f"{len(vocab):,}, and the model, which has {model_rows:,} rows, was not adapted to it",
        advice,
    )
