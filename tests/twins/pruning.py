"""Pruning on one page, for a tokenizer.json with no added tokens. `tokenizers` does all the splitting."""

import collections
import json

from tokenizers import Tokenizer


def with_only(model, pieces):
    if model["type"] == "Unigram":
        return model | {"vocab": [entry for entry in model["vocab"] if entry[0] in pieces]}
    model = model | {"vocab": {piece: index for piece, index in model["vocab"].items() if piece in pieces}}
    if model["type"] == "BPE":
        model["merges"] = [pair for pair in model["merges"] if {*pair, "".join(pair)} <= pieces]
    return model


def parts_without(piece, model, pieces):
    """The pieces that would spell one if it were gone."""
    rest, text = with_only(model, pieces - {piece}), piece
    if model["type"] == "WordPiece" and piece.startswith("##"):  # it needs a start of a word before it
        rest["vocab"], text = rest["vocab"] | {"\0": len(model["vocab"])}, "\0" + piece[2:]
    tokens = Tokenizer.from_str(json.dumps({"version": "1.0", "model": rest})).model.tokenize(text)
    return [token.value for token in tokens if token.value != "\0"]


def prune(source, texts, size, fixed):
    """Return the pieces that stay."""
    model, tokenizer = json.loads(source)["model"], Tokenizer.from_str(source.decode())
    uses = collections.Counter(token for text in texts for token in tokenizer.encode(text).tokens)
    pieces = set(tokenizer.get_vocab())
    is_unigram = model["type"] == "Unigram"
    merits = dict(model["vocab"]) if is_unigram else {piece: -id for piece, id in model["vocab"].items()}
    needs = {piece: parts_without(piece, model, pieces) for piece in pieces - fixed if model["type"] == "BPE"}
    known_losses = {}
    while len(pieces) > size:
        needed = {part for piece in pieces for part in needs.get(piece, ())}
        for piece in pieces - fixed - needed:
            known_losses.setdefault(piece, uses[piece])
        piece = min(known_losses, key=lambda piece: (known_losses[piece], merits[piece], piece))
        parts = parts_without(piece, model, pieces)
        if (loss := uses[piece] * (len(parts) - 1)) > known_losses[piece]:
            known_losses[piece] = loss
            continue
        pieces.remove(piece)
        del known_losses[piece]
        for part in parts:
            uses[part] += uses[piece]
    return pieces
