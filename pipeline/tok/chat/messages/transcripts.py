"""A conversation written out as one text, in which "Human:" and "Assistant:" begin the turns."""

import itertools
import re
from typing import Any

from tok.chat.messages.conversation import Message

_OPENING = re.compile(r"\s*(### )?Human:")
# What stands before a speaker's name. The first by which the speakers take turns counts, so that a "Human:" at
# the start of a line stays text where all the turns are a blank line apart.
_BREAKS = [
    re.compile(rf"(?:\A\s*|{gap})(Human|Assistant): ?") for gap in (r"(?:\r?\n){2}", r"(?:\r?\n){1,2}")
]
_HEADINGS = re.compile(r"\s*### (Human|Assistant): ?")
ROLES = {"Human": "user", "Assistant": "assistant"}


def transcript_in(value: Any) -> list[Message] | None:
    """Return the messages of a transcript, or None if the value is not one."""
    opening = _OPENING.match(value) if isinstance(value, str) else None
    if opening is None:
        return None
    readings = (_split(value, pattern) for pattern in ([_HEADINGS] if opening[1] else _BREAKS))
    answered = [messages for messages in readings if any(one["role"] == "assistant" for one in messages)]
    return next(filter(_takes_turns, answered), answered[0] if answered else None)


def _split(text: str, pattern: re.Pattern[str]) -> list[Message]:
    _, *pieces = pattern.split(text)
    return [
        {"role": ROLES[who], "content": said} for who, said in zip(pieces[::2], pieces[1::2], strict=True)
    ]


def _takes_turns(messages: list[Message]) -> bool:
    return all(one["role"] != other["role"] for one, other in itertools.pairwise(messages))
