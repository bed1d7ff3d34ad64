"""Making a tokenizer of `transformers` from a `Definition`, for `Vocab.to_transformers`.

It is built in memory. Its class is the generic one, which runs tokenizer.json as it is, because a model's own class
may split text in another way. It gets the settings that the model's class would have had.
"""

import importlib
from typing import Any

from tok.base.errors import TokError
from tok.vocab.definition import Definition
from tok.vocab.files.chat_templates import DEFAULT, templates_of
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.files.tokenizer_json import amended, template_processor
from tok.vocab.folder import config_of
from tok.vocab.foreign.locating import with_presumed_settings
from tok.vocab.foreign.tokenizer_classes import BERT_INPUTS, CLASSES, INPUT_NAMES, gives_token_types
from tok.vocab.objects.reading import ATTRIBUTES, note_made_from
from tok.vocab.roles import content_of


def as_transformers(definition: Definition) -> Any:
    """Return a new tokenizer with the vocabulary's ids, special tokens, settings and chat templates."""
    try:
        transformers = importlib.import_module("transformers")
    except ImportError as error:
        raise TokError(
            f"to_transformers needs `transformers` ({error})", "Install it: pip install transformers"
        ) from error

    file, config = definition.file, with_presumed_settings(definition) | config_of(definition)
    named = _named_tokens(definition, config)
    unnamed = [token.content for token in file.specials if token.content not in named.values()]
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=_backend(definition),
        extra_special_tokens=unnamed,
        **{key: piece for key, piece in named.items() if piece in file.added},
        **_class_defaults(file, config) | {key: config[key] for key in ATTRIBUTES if key in config},
    )
    for key, piece in named.items():
        if piece not in file.added:  # as an argument it would become an added token, and change the ids
            setattr(tokenizer, key, piece)
    templates = templates_of(definition.side_files, definition.shown)
    tokenizer.chat_template = templates if templates.keys() - {DEFAULT} else templates.get(DEFAULT)
    note_made_from(tokenizer, definition)
    return tokenizer


def _backend(definition: Definition) -> Any:
    """Return the file in `tokenizers`, without truncation, padding or dropout, and with the vocabulary's start token."""
    from tokenizers import Tokenizer

    file, start = definition.file, definition.roles.get("bos")
    changes: dict[str, Any] = {"truncation": None, "padding": None}
    if start is not None and start != file.framing.get("bos"):
        frame = file.framing | {"bos": start}
        changes["post_processor"] = template_processor({p: file.id_of(p) for p in frame.values()}, frame)
    backend = Tokenizer.from_str(amended(file.source, **changes).decode())
    if getattr(backend.model, "dropout", None):
        backend.model.dropout = None
    return backend


def _named_tokens(definition: Definition, config: dict[str, Any]) -> dict[str, str]:
    """Return the special tokens by their keys, such as "pad_token". Without a pad token, the end token pads."""
    named = {key: content_of(value) for key, value in config.items() if key.endswith("_token")}
    named |= {f"{role}_token": piece for role, piece in definition.roles.items()}
    named["pad_token"] = definition.roles.get("pad", definition.roles.get("eos"))
    return {key: piece for key, piece in named.items() if piece and piece in definition.file}


def _class_defaults(file: TokenizerFile, config: dict[str, Any]) -> dict[str, Any]:
    """Return the settings in which the class that the config names differs from the generic one."""
    defaults: dict[str, Any] = {INPUT_NAMES: BERT_INPUTS} if gives_token_types(file, config) else {}
    if "max_len" in config:  # the name in older configs
        defaults["model_max_length"] = config["max_len"]
    if own := CLASSES.get(str(config["tokenizer_class"]).removesuffix("Fast")):
        defaults["padding_side"] = own.padding_side
    return defaults
