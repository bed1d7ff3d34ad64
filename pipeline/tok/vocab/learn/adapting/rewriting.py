"""Writing a tokenizer.json that has more pieces than an old one, or fewer. All else in the file stays as it was.

`tokenizers` ignores the id that the file gives an added token, and counts on from the size of the model, unless the
token is also one of the model's pieces. So that is how added tokens keep their ids when pieces come after them.
"""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.files.tokenizer_json import NO_MERGE, AddedToken, Component, Merge, ModelSettings, amended

SHOWN = "the new vocabulary"


class _WithModel(msgspec.Struct):
    model: dict[str, msgspec.Raw]


def with_pieces(
    file: TokenizerFile, pieces: Sequence[str], merges: Sequence[Merge] = (), special: Sequence[str] = ()
) -> TokenizerFile:
    """Return the file with these pieces and then these special tokens after its last id, and these merges last."""
    outside = {text: token.id for text, token in file.added.items() if file.model_pieces.find(text) is None}
    listed = outside | {piece: index for index, piece in enumerate(pieces, file.size)}
    first_special = file.size + len(pieces)
    tokens = [AddedToken(index, text, special=True) for index, text in enumerate(special, first_special)]
    if file.model_pieces.distinct + len(listed) != first_special:  # some ids have no piece
        listed |= {token.content: token.id for token in tokens}

    lists = {"vocab": _appended(file.spec.model.vocab, listed)}
    if merges:
        lists["merges"] = _with_merges(file.spec.model, merges)
    return _rewritten(file, lists, added_tokens=[*file.added.values(), *tokens])


def with_only(file: TokenizerFile, kept: Sequence[int]) -> TokenizerFile:
    """Return the file with only these ids, which are sorted, and which it numbers anew from 0."""
    model, new_id = file.spec.model, {old: new for new, old in enumerate(kept)}
    old_vocab = msgspec.json.decode(model.vocab)
    if model.kind == "Unigram":
        vocab: Any = [entry for index, entry in enumerate(old_vocab) if index in new_id]
        lists = {"vocab": vocab, "unk_id": new_id[model.unk_id or 0]}
    else:
        vocab = {piece: new_id[index] for piece, index in old_vocab.items() if index in new_id}
        lists = {"vocab": vocab}
    if model.kind == "BPE":
        lists["merges"] = [
            (left, right)
            for left, right in model.pairs()
            if left in vocab and right in vocab and left + right in vocab
        ]
    added = [msgspec.structs.replace(token, id=new_id[token.id]) for token in file.added.values()]
    return _rewritten(file, lists, added_tokens=added, **_framing(file, new_id.__getitem__))


def framing_ids(file: TokenizerFile) -> list[int]:
    """Return the ids that the file's post-processor and its padding name."""
    ids: list[int] = []

    def note(index: int) -> int:
        ids.append(index)
        return index

    _framing(file, note)
    return ids


def _framing(file: TokenizerFile, renumber: Callable[[int], int]) -> dict[str, Component | None]:
    """Return the file's post-processor and padding, with their ids renumbered."""
    processor, padding = file.spec.post_processor, file.spec.padding
    return {
        "post_processor": processor and _renumbered(processor, renumber),
        "padding": padding and padding | {"pad_id": renumber(padding["pad_id"])},
    }


def _renumbered(processor: Component, renumber: Callable[[int], int]) -> Component:
    changed = dict(processor)
    for key in ("cls", "sep"):
        if key in processor:
            piece, index = processor[key]
            changed[key] = [piece, renumber(index)]
    if "special_tokens" in processor:
        changed["special_tokens"] = {
            name: token | {"ids": list(map(renumber, token["ids"]))}
            for name, token in processor["special_tokens"].items()
        }
    if "processors" in processor:
        changed["processors"] = [_renumbered(inner, renumber) for inner in processor["processors"]]
    return changed


def _with_merges(model: ModelSettings, more: Sequence[Merge]) -> Any:
    """Return the model's merges with more, which must be in the same form: all pairs, or all strings."""
    if bytes(memoryview(model.merges)[1:100]).lstrip().startswith(b"["):
        return _appended(model.merges, more)
    if any(left.startswith(NO_MERGE) for left, _ in more):
        return [*model.pairs(), *more]
    return _appended(model.merges, [" ".join(pair) for pair in more])


def _appended(container: msgspec.Raw, more: Any) -> msgspec.Raw:
    """Return a JSON object or array with more entries, without reading those that it has."""
    if not more:
        return container
    start = bytes(container).rstrip()[:-1].rstrip()
    comma = b"," if len(start) > 1 else b""
    return msgspec.Raw(start + comma + msgspec.json.encode(more)[1:])


def _rewritten(file: TokenizerFile, of_model: dict[str, Any], **parts: Any) -> TokenizerFile:
    model = msgspec.json.decode(file.source, type=_WithModel).model
    return TokenizerFile(amended(file.source, model=model | of_model, **parts) + b"\n", SHOWN)
