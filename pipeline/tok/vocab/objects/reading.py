"""Reading a tokenizer object of `transformers` or `tokenizers` as a `Definition`.

An object is read from memory, and is known by what it can do, so neither library is imported for it. Its own
tokenizer.json decides the ids. Its settings become side files, without anything that tells where it was loaded from.
"""

import contextlib
import weakref
from pathlib import Path
from typing import Any

import msgspec

from tok.base.errors import TokError, UsageError
from tok.vocab.definition import Definition
from tok.vocab.files.chat_templates import CONFIG_KEY, templates_in_config, with_templates
from tok.vocab.files.old_ids import OLD_IDS
from tok.vocab.files.side_files import CONFIG
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.files.tokenizer_json import amended
from tok.vocab.foreign.second_format import in_first_format
from tok.vocab.foreign.tokenizer_classes import INPUT_NAMES
from tok.vocab.roles import CONFIG_KEYS, infer_roles

# The settings that every class has, and that a user may set on the object.
ATTRIBUTES = (
    *("model_max_length", "padding_side", "truncation_side", INPUT_NAMES, "clean_up_tokenization_spaces"),
    *("response_template", "chat_control_tokens", "sanitize_control_tokens"),
)
LANGUAGES = ("src_lang", "tgt_lang")
# Of the switches and numbers that an object was made with, these tell only how it was loaded or last called.
PASSING = (
    *("is_local", "local_files_only", "use_fast", "from_slow", "trust_remote_code", "split_special_tokens"),
    *("max_length", "stride", "pad_to_multiple_of", "pad_token_type_id", "add_bos_token", "add_eos_token"),
)
NO_LIMIT = 2**63  # `transformers` gives a model_max_length beyond this where the model states none

# For each tokenizer that tok made: how it read then, and the vocabulary that it was made from.
_made: weakref.WeakKeyDictionary[Any, tuple[Definition, Definition]] = weakref.WeakKeyDictionary()


def read_object(tokenizer: Any) -> Definition:
    """Return the vocabulary of a tokenizer of `transformers` or `tokenizers`, or raise for any other object."""
    if not hasattr(tokenizer, "backend_tokenizer"):
        file = _file_of(tokenizer, tokenizer)
        return Definition(file, infer_roles(file, {}))
    file = _file_of(tokenizer.backend_tokenizer, tokenizer)
    settings = _settings_of(tokenizer) | _tokens_of(tokenizer, file)
    templates = templates_in_config({CONFIG_KEY: tokenizer.chat_template})
    config = msgspec.json.encode(settings, order="sorted")
    side_files = with_templates({CONFIG: config}, templates, file.shown) | _old_ids(tokenizer, file)
    read = Definition(file, infer_roles(file, settings), side_files=side_files)
    as_made, original = _made.get(tokenizer, (None, read))
    return original if read == as_made else read


def note_made_from(tokenizer: Any, definition: Definition) -> None:
    """See to it that the tokenizer reads as this very vocabulary, for as long as nobody changes it."""
    _made[tokenizer] = read_object(tokenizer), definition


def _file_of(backend: Any, tokenizer: Any) -> TokenizerFile:
    """Return the backend's tokenizer.json, without the truncation and padding that its last call left on."""
    if isinstance(backend, type) or not hasattr(backend, "to_str"):
        raise _refusal(tokenizer)
    shown = f"the given {type(tokenizer).__name__}"
    try:
        source = backend.to_str().encode()
    except Exception as error:  # the class that `tokenizers` raises
        raise UsageError(
            f"{shown} cannot be written as a tokenizer.json: {error}",
            "Give a tokenizer without steps that are written in Python.",
        ) from error
    file = in_first_format(TokenizerFile(amended(source, truncation=None, padding=None), shown))
    for token in file.spec.added_tokens:
        if token.id != file.id_of(token.content):
            raise UsageError(
                f"{shown} gives {token.content!r} the id {token.id}, which it would lose on being saved",
                "Add tokens only once the tokenizer has its model and has been trained.",
            )
    return file


def _refusal(given: Any) -> UsageError:
    name = type(given).__name__
    if hasattr(given, "tokenizer"):
        return UsageError(f"the given {name} is no tokenizer, but has one", "Give its `.tokenizer`.")
    if name == "CompiledTokenizer":
        return UsageError(
            f"a {name} does not show its steps", "Give the Tokenizer that it was compiled from."
        )
    if hasattr(given, "convert_tokens_to_ids") and not isinstance(given, type):
        return UsageError(
            f"the given {name} does not run on `tokenizers`, so tok cannot tell how it splits text",
            "Give one that has a `backend_tokenizer`, as AutoTokenizer returns for most models. Or tokenize with "
            "this one, and give the ids to tok.import_ids or tok.Loader.",
        )
    return UsageError(
        f"a vocabulary cannot be a {name}",
        "Give a path, a hub model's name, a tok.Vocab, or a tokenizer of `transformers` or `tokenizers`.",
    )


def _settings_of(tokenizer: Any) -> dict[str, Any]:
    """Return the object's class and settings. Of its other arguments no string is kept, since paths are among them."""
    arguments = tokenizer.init_kwargs.items()
    settings = {key: value for key, value in arguments if isinstance(value, int) and key not in PASSING}
    for key in (*ATTRIBUTES, *LANGUAGES):
        if (value := getattr(tokenizer, key, None)) is not None:
            settings[key] = value
    if settings["model_max_length"] >= NO_LIMIT:
        del settings["model_max_length"]
    known = (kind for kind in type(tokenizer).__mro__ if kind.__module__.startswith("transformers."))
    return settings | {"tokenizer_class": next(known, type(tokenizer)).__name__}


def _tokens_of(tokenizer: Any, file: TokenizerFile) -> dict[str, Any]:
    """Return the config's keys that name special tokens, with None for a role that the object has no token for."""
    named = {key: str(token) for key, token in tokenizer.special_tokens_map.items() if key.endswith("_token")}
    for key, piece in named.items():
        if piece not in file:
            raise UsageError(
                f"the {key} of {file.shown}, {piece!r}, is not one of its pieces",
                f"Add it with tokenizer.add_special_tokens({{{key!r}: {piece!r}}}).",
            )
    unnamed = dict.fromkeys(key for keys in CONFIG_KEYS.values() for key in keys)
    others = [token for token in tokenizer.all_special_tokens if token not in named.values()]
    return unnamed | named | {"extra_special_tokens": others}


def _old_ids(tokenizer: Any, file: TokenizerFile) -> dict[str, bytes]:
    """Return the old_ids.json of the folder that the object was loaded from, if the two still have the same pieces."""
    if tokenizer.name_or_path:
        folder = Path(tokenizer.name_or_path)
        with contextlib.suppress(OSError, TokError):
            old_ids = (folder / OLD_IDS).read_bytes()
            stored = TokenizerFile((folder / "tokenizer.json").read_bytes())
            if stored.pieces_checksum == file.pieces_checksum:
                return {OLD_IDS: old_ids}
    return {}
