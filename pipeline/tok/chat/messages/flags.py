"""What a record says about training: the flags on a message, and the label of a whole answer.

A flag can only take a message out of the loss. A key that looks like a flag and is not a known one is never passed
over, since the message might be one that its author marked as bad.
"""

import functools
import re

from tok.chat.messages.conversation import Message
from tok.chat.messages.omissions import Omissions

# Each flag, with the value that takes its message out of the loss.
FLAGS = {
    "weight": False,
    "loss": False,
    "train": False,
    "training": False,
    "step_loss_mask": False,
    "loss_weight": False,
    "masked": True,
}
LABEL = "label"  # of a record, as in KTO's data: whether its answer is a good one
TRUE_WORDS, FALSE_WORDS = ("true", "yes", "1", "1.0"), ("false", "no", "0", "0.0")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_OF_TRAINING = re.compile(r"(un|no)?(loss|train|mask|weigh)|learn$", re.IGNORECASE)


def truth_of(value: object) -> bool | None:
    """Return the truth that a value spells, as JSON or a table may hold it, or None if it spells neither."""
    if isinstance(value, str):
        word = value.strip().lower()
        return word in TRUE_WORDS if word in TRUE_WORDS + FALSE_WORDS else None
    return bool(value) if isinstance(value, int | float) and value in (0, 1) else None


def true_like(false: object) -> str:
    """Return the word for true in the data that spells false in this way."""
    word = str(false).strip()
    true = TRUE_WORDS[FALSE_WORDS.index(word.lower())] if word.lower() in FALSE_WORDS else "1"
    if not isinstance(false, str) or word.islower():
        return true
    return true.upper() if word.isupper() else true.capitalize()


@functools.lru_cache(maxsize=1024)
def speaks_of_training(key: str) -> bool:
    """Tell whether a word of the key is about loss, training, masks or weights. "constraints" has none."""
    return any(map(_OF_TRAINING.match, _WORD.findall(key)))


def is_flagged_out(message: Message, number: int, omissions: Omissions) -> bool:
    """Tell whether a flag takes the message out of the loss. `number` counts from 1, and is for errors."""
    is_out = False
    for key in filter(FLAGS.__contains__, message):
        truth = truth_of(message[key])
        if truth is None:
            cause = f"message {number} has the {key} {message[key]!r:.80}, and tok takes only 0 or 1"
            omissions.omit(key, message[key], cause)
        is_out = is_out or truth is FLAGS[key]
    if truth_of(message.get(LABEL)) is False:
        cause = f"message {number} has a false {LABEL!r}; to leave it out of the loss, give it a weight of 0"
        omissions.omit(LABEL, message[LABEL], cause)
    return is_out
