"""What a vocabulary's tokenizer puts around one text, and around a pair of texts.

The post-processor of its tokenizer.json says that. A start or end token that the user named takes the place of its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tok.base.errors import TokError
from tok.vocab.definition import Definition
from tok.vocab.files.side_files import settings_of
from tok.vocab.roles import infer_roles

Item = tuple[int | None, int]  # a token's id, or None for a text, and its token type


@dataclass(frozen=True)
class TextFrame:
    """The special tokens and the texts of one row, in their order."""

    items: tuple[Item, ...] = ((None, 0),)
    cuts_start: bool = False  # whether a text that is too long loses its start, and not its end

    @staticmethod
    def between(start: int | None, end: int | None) -> "TextFrame":
        """Return the frame of one text with those tokens, either of which may be missing."""
        before, after = ([] if token is None else [(token, 0)] for token in (start, end))
        return TextFrame((*before, (None, 0), *after))

    @property
    def tokens(self) -> list[int]:
        return [token for token, _ in self.items if token is not None]

    @property
    def ends(self) -> tuple[int | None, int | None]:
        """The row's first and last token, or None where a text stands there."""
        return self.items[0][0], self.items[-1][0]

    @property
    def before(self) -> list[int]:
        """The tokens before the first text."""
        return self.tokens[: [token for token, _ in self.items].index(None)]

    @property
    def after(self) -> list[int]:
        """The tokens after the first text."""
        return self.tokens[len(self.before) :]

    @property
    def highest_type(self) -> int:
        return max(kind for _, kind in self.items)


def frame_of(definition: Definition, texts: int) -> TextFrame:
    """Return the frame of one text, or of two."""
    settings = settings_of(definition.side_files, definition.shown)
    processor = definition.file.spec.post_processor or {}
    try:
        items = _items_of(processor, texts) or [(None, text) for text in range(texts)]
    except (ValueError, LookupError, TypeError) as error:
        raise TokError(
            f"tok cannot frame text as the post-processor of {definition.shown} does: {error}",
            "Give it a TemplateProcessing that has each text once, and in order.",
        ) from None
    frame = TextFrame(tuple(items), settings.get("truncation_side") == "left")
    inferred = infer_roles(definition.file, settings)
    # A learned BPE has its end token, under any name, only in its frame for a pair.
    if frame.ends[1] is None and definition.roles.get("eos") in processor.get("special_tokens", ()):
        inferred["eos"] = definition.roles["eos"]
    return _with_named_tokens(frame, definition, inferred)


def _items_of(processor: Mapping[str, Any], texts: int) -> list[Item]:
    """Return what a post-processor makes of so many texts, or nothing if it adds no token."""
    match processor.get("type"):
        case None | "ByteLevel":
            return []
        case "Sequence":
            framing = [items for inner in processor["processors"] if (items := _items_of(inner, texts))]
            if len(framing) > 1:
                raise ValueError("several of its steps add tokens")
            return framing[0] if framing else []
        case "TemplateProcessing":
            return _filled_in(processor["single" if texts == 1 else "pair"], processor, texts)
        case "BertProcessing" | "RobertaProcessing" as kind:
            start, end = processor["cls"][1], processor["sep"][1]
            second = [(None, 1), (end, 1)] if kind == "BertProcessing" else [(end, 0), (None, 0), (end, 0)]
            return [(start, 0), (None, 0), (end, 0), *(second if texts == 2 else ())]
    raise ValueError(f"it is a {processor['type']}")


def _filled_in(template: list[Any], processor: Mapping[str, Any], texts: int) -> list[Item]:
    items: list[Item] = []
    for entry in template:
        if special := entry.get("SpecialToken"):
            items += [
                (token, special["type_id"]) for token in processor["special_tokens"][special["id"]]["ids"]
            ]
        else:
            items.append((None, entry["Sequence"]["type_id"]))
    order = [entry["Sequence"]["id"] for entry in template if "Sequence" in entry]
    if order != ["A", "B"][:texts]:
        raise ValueError(f"its template has the texts {order}")
    return items


def _with_named_tokens(frame: TextFrame, definition: Definition, inferred: Mapping[str, str]) -> TextFrame:
    """Return the frame with the tokens that --bos and --eos named."""
    file, items = definition.file, list(frame.items)
    start, end = (
        None
        if definition.roles.get(role) in (None, inferred.get(role))
        else file.id_of(definition.roles[role])
        for role in ("bos", "eos")
    )
    own_start, own_end = frame.ends
    if start is not None and own_start is not None:
        items[0] = start, items[0][1]
    elif start is not None and definition.own_start:
        items.insert(0, (start, 0))
    if end is not None and own_end is not None:
        items[1:] = [(end if token == own_end else token, kind) for token, kind in items[1:]]
    elif end is not None:
        after_each_text = (
            [(None, kind), (end, kind)] if token is None else [(token, kind)] for token, kind in items
        )
        items = [item for some in after_each_text for item in some]
    return replace(frame, items=tuple(items))
