"""Writing what the side files say into a tokenizer.json, so that it alone decides the ids.

Side files can add tokens and overrule settings. A file that they do not change stays as it is, byte for byte.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from tok.base.errors import TokError
from tok.vocab.files.side_files import ADDED_TOKENS, LISTED_TOKENS, object_in
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.files.tokenizer_json import AddedToken, Component
from tok.vocab.roles import content_of

GENERIC_CLASSES = ("PreTrainedTokenizerFast", "TokenizersBackend")  # they run a tokenizer.json as it is
BERT_SETTINGS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}


def with_side_files(
    file: TokenizerFile, side_files: Mapping[str, bytes], settings: Mapping[str, Any], settled: bool = False
) -> TokenizerFile:
    """Return the file with the side files' tokens and settings written into it.

    `settled` says that the file's normalizer has been made from these settings already.
    """
    changes: dict[str, Any] = {}
    try:
        added = _added_tokens(file, side_files, settings)
    except (ValueError, TypeError, AttributeError) as error:
        raise TokError(
            f"the added tokens in the files beside {file.shown} cannot be read: {error}",
            "Mend or remove them.",
        ) from error
    if added != file.added:
        changes["added_tokens"] = list(added.values())
    if not settled and settings.get("tokenizer_class") not in GENERIC_CLASSES:
        changes |= _overruled(file, settings)
    return file.around_same_model(**changes) if changes else file


def _added_tokens(
    file: TokenizerFile, side_files: Mapping[str, bytes], settings: Mapping[str, Any]
) -> dict[str, AddedToken]:
    """Return the file's added tokens and those of the side files, by content. New ones get the next ids."""
    specials = list(_named_specials(settings))
    added = dict(file.added)
    next_id = file.size

    def add(token: AddedToken) -> None:
        nonlocal next_id
        index = added[token.content].id if token.content in added else file.find(token.content)
        if index is None:
            index, next_id = next_id, next_id + 1
        added[token.content] = msgspec.structs.replace(token, id=index)

    if LISTED_TOKENS in settings:
        listed = [_token(int(index), value) for index, value in settings[LISTED_TOKENS].items()]
    else:
        names = {token.content for token in specials}
        listed = [
            AddedToken(int(index), content, normalized=content not in names, special=content in names)
            for content, index in object_in(side_files, ADDED_TOKENS, file.shown).items()
            if content not in added
        ]
    for token in sorted(listed, key=lambda token: token.id):
        was_special = token.content in added and added[token.content].special
        add(msgspec.structs.replace(token, special=token.special or was_special))
    for token in specials:
        if token.content not in added:
            add(token)
    return added


def _token(index: int, value: Mapping[str, Any]) -> AddedToken:
    return msgspec.convert({"normalized": not value.get("special"), **value, "id": index}, AddedToken)


def _named_specials(settings: Mapping[str, Any]) -> Iterator[AddedToken]:
    """Yield the special tokens that the settings name, in the order in which `transformers` numbers new ones."""
    usual = [f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")]
    values = [settings.get(key) for key in (*usual, *settings) if key.endswith("_token")]
    extra = settings.get("extra_special_tokens") or settings.get("additional_special_tokens") or []
    values += extra.values() if isinstance(extra, dict) else extra
    for value in values:
        if content := content_of(value):
            flags = value if isinstance(value, dict) else {}
            yield _token(0, {**flags, "content": content, "special": True})


def _overruled(file: TokenizerFile, settings: Mapping[str, Any]) -> dict[str, Component]:
    """Return the components that BERT's and GPT-2's classes build from the config, whatever the file says."""
    changes = {}
    normalizer, pre_tokenizer = file.spec.normalizer or {}, file.spec.pre_tokenizer or {}
    if normalizer.get("type") == "BertNormalizer":
        wanted = normalizer | {name: settings[key] for key, name in BERT_SETTINGS.items() if key in settings}
        if wanted != normalizer:
            changes["normalizer"] = wanted
    prefix = settings.get("add_prefix_space")
    is_overruled = prefix is not None and prefix != pre_tokenizer.get("add_prefix_space")
    if is_overruled and pre_tokenizer.get("type") == "ByteLevel":
        changes["pre_tokenizer"] = pre_tokenizer | {"add_prefix_space": prefix}
    return changes
