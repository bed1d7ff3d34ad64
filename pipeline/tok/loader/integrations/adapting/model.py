"""`adapt_model`, and the checks that a model and a vocabulary belong together.

Every new value is worked out before the first one is stored, so a model that is refused is left as it was.
"""

import sys
from typing import Any

from tok.base.errors import TokError, require
from tok.base.progress import warn
from tok.loader.integrations.adapting.configs import Renumbering, check_ids_are_rows, configs_in
from tok.loader.integrations.adapting.modules import changed_attributes, check_positions, tables_of
from tok.loader.integrations.adapting.tables import new_table, store_table
from tok.loader.integrations.architectures.given import GivenModel
from tok.loader.integrations.model_vocab import fits_rows, record_of
from tok.vocab.files.old_ids import OLD_IDS, OldIds, old_ids_of
from tok.vocab.finding import load_vocab
from tok.vocab.options import VocabLike
from tok.vocab.vocabulary import Vocab, definition_of, pieces_checksum

PADDING_MULTIPLE = 128
LEAST_MULTIPLE = 32  # of the rows of nearly every published model that is padded


def adapt_model(model: Any, vocab: VocabLike) -> None:
    """Change a model of `transformers` in place, to suit a vocabulary that was extended or pruned from its own.

    Kept pieces keep their rows, a new piece starts as the mean of its old pieces' rows, and the token ids in the
    configs follow. Call it before you wrap the model or make its optimizer.

        model = AutoModelForCausalLM.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
        tok.adapt_model(model, "tok-out/vocab")
    """
    _check_plain(model)
    vocab = load_vocab(vocab)
    origin = _origin_of(vocab)
    _check_not_adapted(model, vocab, origin)
    rows = _old_rows(model, origin)
    configs = configs_in(model, rows)
    for config in configs:
        check_ids_are_rows(config, rows)
    renumbering = Renumbering(origin, rows, _new_rows(origin, rows))
    check_positions(model, renumbering)

    settings = [(config, renumbering.changes(config)) for config in configs]
    tables = tables_of(model, rows)
    attributes = changed_attributes(model, renumbering)
    values = [new_table(table, origin, renumbering.new_rows) for table in tables]
    if rows > origin.old_size and rows % LEAST_MULTIPLE:
        warn(
            f"the model's last {rows - origin.old_size:,} rows were taken for padding and overwritten, though "
            f"{rows:,} is no round size; if you had added tokens, make the vocabulary from the tokenizer that has them"
        )
    if renumbering.shortened:
        warn(f"{' and '.join(sorted(renumbering.shortened))} lost the entries that name a pruned piece")

    for table, value in zip(tables, values, strict=True):
        store_table(table, value)
    for owner, changes in settings + attributes:
        for name, value in changes.items():
            setattr(owner, name, value)
    model.config.tok_adapted = model.config.get_text_config().tok_adapted = record_of(origin, vocab)


def _check_plain(model: Any) -> None:
    """Refuse all but a model of `transformers` that is not wrapped, quantized or sharded."""
    transformers, name = sys.modules.get("transformers"), type(model).__name__
    require(
        transformers and isinstance(model, transformers.PreTrainedModel),
        f"model cannot be a {name}",
        "Give the model that from_pretrained returns, before DDP, FSDP, PEFT or torch.compile wraps it. "
        f"For another framework, use the vocabulary's {OLD_IDS}.",
    )
    if GivenModel(model).adapters():
        raise TokError(
            f"{name} has adapters of PEFT, and would be saved without its new rows",
            "Adapt and save the model before you add adapters, or merge them into it first.",
        )
    if getattr(model.config, "quantization_config", None):
        raise TokError(
            f"{name} is quantized", "Adapt the model at full precision, save it, and quantize what you saved."
        )
    if any(hasattr(weights, "device_mesh") or hasattr(weights, "ds_id") for weights in model.parameters()):
        raise TokError(
            f"{name} is sharded over processes", "Adapt and save it in one process, and shard what you saved."
        )


def _origin_of(vocab: Vocab) -> OldIds:
    definition = definition_of(vocab)
    origin = old_ids_of(definition.side_files, definition.shown)
    if origin is None:
        raise TokError(
            f"{definition.shown} has no {OLD_IDS}, which says how its ids follow from the model's",
            "Give the folder that `tok vocab --extend` or `tok vocab --prune` wrote. For tokens that you added to a "
            "tokenizer, call model.resize_token_embeddings(len(tokenizer)) instead.",
        )
    in_range = all(0 <= old < origin.old_size for ids in origin.old_ids for old in ids)
    if len(origin.old_ids) != len(vocab) or not in_range:
        raise TokError(f"{OLD_IDS} of {definition.shown} does not fit its pieces", "Run `tok vocab` again.")
    return origin


def _check_not_adapted(model: Any, vocab: Vocab, origin: OldIds) -> None:
    """Refuse a model that was adapted, unless it was to the vocabulary that this one was made from."""
    adapted = getattr(model.config, "tok_adapted", None)
    if not adapted or adapted["checksum"] == origin.old_checksum:
        return
    cause = f"{type(model).__name__} was adapted already"
    if adapted["checksum"] == pieces_checksum(vocab):
        raise TokError(f"{cause}, to this vocabulary", "Use it as it is, without adapt_model.")
    raise TokError(
        f"{cause}, and not to {origin.old_name}, which this vocabulary was made from",
        "Make the vocabulary from the tokenizer that this model has now. If you did, and had added tokens to both "
        "since it was adapted, delete model.config.tok_adapted.",
    )


def _old_rows(model: Any, origin: OldIds) -> int:
    """Return the model's number of rows, which must be the old vocabulary's size with at most some padding."""
    rows: int = getattr(model.config.get_text_config(), "vocab_size", None) or 0
    if fits_rows(origin.old_size, rows):
        return rows
    raise TokError(
        f"{type(model).__name__} has {rows:,} rows, {'too few' if rows < origin.old_size else 'too many'} for the "
        f"{origin.old_size:,} pieces of {origin.old_name}, which this vocabulary was made from",
        "Give the model that has that vocabulary. If this is the one, first call "
        f"model.resize_token_embeddings({origin.old_size}).",
    )


def _new_rows(origin: OldIds, rows: int) -> int:
    """Return the new number of rows. Only a matrix that had padding gets any."""
    size = len(origin.old_ids)
    if rows == origin.old_size:
        return size
    if origin.change == "extend" and size <= rows:
        return rows
    return size + -size % PADDING_MULTIPLE
