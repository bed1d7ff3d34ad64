"""How a template begins and ends the assistant's turn.

A made-up conversation of four known words is rendered, whole and in part. The text between those words shows what
the template writes around an answer, so nothing is guessed from its source.
"""

import re
from typing import Any, NamedTuple

from tok.chat.records.layouts import Conversation
from tok.chat.rendering.printer import Printer

QUESTION, ANSWER, NEXT_QUESTION, LAST_ANSWER = WORDS = ("Qzfirst", "Qzsecond", "Qzthird", "Qzfourth")
_UNIT = re.compile(r"<[^<>\s]*>|\[[^\[\]\s]*\]|\w+|.", re.DOTALL)


class Habits(NamedTuple):
    """The text that a template usually writes before and after an answer."""

    header: str = ""  # stands before every answer
    prompted: bool = True  # whether the generation prompt supplies the header
    extra: str = ""  # what the generation prompt supplies after the header, such as "<think>\n"
    closings: tuple[str, ...] = ()  # may follow an answer, and reach to the token that ends the turn
    end_tokens: tuple[str, ...] = ()


def common_start(a: str, b: str) -> str:
    """Return the start that two texts share, in whole tags and words: `<think>` and `</think>` share nothing."""
    end = 0
    for one, other in zip(_UNIT.finditer(a), _UNIT.finditer(b), strict=False):
        if one[0] != other[0]:
            break
        end = one.end()
    return a[:end]


def habits_of(printer: Printer, eos: str | None, variables: dict[str, Any] | None = None) -> Habits:
    """Return the template's habits, which are empty if it refuses or cuts the made-up conversation."""

    def write(count: int, prompt: bool = False) -> str:
        messages = [{"role": ("user", "assistant")[n % 2], "content": WORDS[n]} for n in range(count)]
        return printer.try_write(Conversation(messages, (), None, variables), prompt=prompt) or ""

    whole = write(4)
    if not all(word in whole for word in WORDS):
        return Habits()
    before_answer = _between(whole, QUESTION, ANSWER)
    # What follows the first question, without and with the generation prompt.
    bare, asking = (write(1, prompt).rpartition(QUESTION)[2] for prompt in (False, True))
    prompted = bare != asking
    lead = common_start(asking, before_answer) if prompted else before_answer
    header = lead[len(common_start(bare, lead)) :].rstrip(" ")
    extra = asking[len(lead) :]

    # What follows an answer in the middle of a conversation, and at its end.
    gaps = _between(whole, ANSWER, NEXT_QUESTION), whole.rpartition(LAST_ANSWER)[2]
    shared = common_start(*gaps).strip()
    if shared and not printer.special.search(shared):
        return Habits(header, prompted, extra, (shared,))
    likely = {eos, *printer.special.findall(bare)[:1]}  # what ends the user's turn often ends all
    closings, end_tokens = [], []
    for gap in gaps:
        if tokens := list(printer.special.finditer(gap)):
            end = next((token for token in tokens if token[0] in likely), tokens[0])
            closings.append(gap[: end.end()].lstrip())
            end_tokens.append(end[0])
    return Habits(header, prompted, extra, tuple(closings), tuple(dict.fromkeys(end_tokens)))


def _between(text: str, first: str, second: str) -> str:
    return text.partition(second)[0].rpartition(first)[2]
