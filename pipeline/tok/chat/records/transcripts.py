"""A conversation written out as one text, in which "Human:" and "Assistant:" begin the turns."""

import re
from typing import Any

from tok.chat.records.conversation import Message

_OPENING = re.compile(r"\s*(### )?Human:")
# What stands before a speaker's name. The first that the text has is the one that counts, so that a "Human:" at
# the start of a line stays text where the turns are a blank line apart.
_BREAKS = [re.compile(rf"(?:\A\s*|{gap})(Human|Assistant): ?") for gap in (r"(?:\r?\n){2}", r"\r?\n")]
_HEADINGS = re.compile(r"\s*### (Human|Assistant): ?")
ROLES = {"Human": "user", "Assistant": "assistant"}


def transcript_in(value: Any) -> list[Message] | None:
    """Return the messages of a transcript, or None if the value is not one."""
    opening = _OPENING.match(value) if isinstance(value, str) else None
    if opening is None:
        return None
    for pattern in [_HEADINGS] if opening[1] else _BREAKS:
        _, *pieces = pattern.split(value)
        speakers, texts = pieces[::2], pieces[1::2]
        if "Assistant" in speakers:
            return [{"role": ROLES[who], "content": text} for who, text in zip(speakers, texts, strict=True)]
    return None
