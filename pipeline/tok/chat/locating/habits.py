"""How a template begins and ends the assistant's turn.

A made-up conversation of four known words is rendered, whole and in part. The text between those words shows what
the template writes around an answer, so nothing is guessed from its source.
"""

import re
from typing import NamedTuple

from tok.chat.messages.conversation import Conversation
from tok.chat.writing.printer import Printer

QUESTION, ANSWER, NEXT_QUESTION, LAST_ANSWER = WORDS = ("Qzfirst", "Qzsecond", "Qzthird", "Qzfourth")
_UNIT = re.compile(r"<[^<>\s]*>|\[[^\[\]\s]*\]|\w+|.", re.DOTALL)


class Habits(NamedTuple):
    """The text that a template usually writes before and after an answer."""

    header: str = ""  # stands before every answer
    extra: str = ""  # what the generation prompt supplies after the header, such as "<think>\n"
    trailer: str = ""  # a generation prompt that ends the text even if none was asked for
    closings: tuple[str, ...] = ()  # may follow an answer, and reach to the token that ends the turn
    end_tokens: tuple[str, ...] = ()
    leaves_open: bool = False  # an answer ends only when the next message begins, with its first token


def common_start(a: str, b: str) -> str:
    """Return the start that two texts share, in whole tags and words: `<think>` and `</think>` share nothing."""
    end = 0
    for one, other in zip(_UNIT.finditer(a), _UNIT.finditer(b), strict=False):
        if one[0] != other[0]:
            break
        end = one.end()
    return a[:end]


def habits_of(printer: Printer, setting: Conversation) -> Habits:
    """Return the template's habits, which are empty if it refuses or cuts the made-up conversation.

    `setting` has the tools, the documents and the variables, on which they may depend.
    """

    def write(count: int, prompt: bool = False) -> str:
        messages = [{"role": ("user", "assistant")[n % 2], "content": WORDS[n]} for n in range(count)]
        return printer.try_write(setting._replace(messages=messages), prompt) or ""

    whole = write(4)
    if not all(word in whole for word in WORDS):
        return Habits()
    # What follows the first question, without and with the generation prompt.
    bare, asking = (write(1, prompt).rpartition(QUESTION)[2] for prompt in (False, True))
    # What follows an answer in the middle of a conversation, and at its end.
    middle, last = _between(whole, ANSWER, NEXT_QUESTION), whole.rpartition(LAST_ANSWER)[2]

    trailer = _trailer(printer, bare, middle, last) if bare == asking else ""
    prompted = bare != asking or bool(trailer)
    before_answer = _between(whole, QUESTION, ANSWER)
    lead = common_start(asking, before_answer) if prompted else before_answer
    header = trailer.lstrip() or lead[len(common_start(bare, lead)) :].rstrip(" ")
    habits = Habits(header, asking[len(lead) :], trailer)
    return _with_endings(habits, printer, middle, last.removesuffix(trailer))


def _trailer(printer: Printer, after_question: str, middle: str, last: str) -> str:
    """Return the generation prompt, if the template writes it after the last answer as after the last question."""
    own = last[len(common_start(middle, last)) :]
    if not own.strip() or not after_question.endswith(own):
        return ""
    likely = {
        printer.eos,
        *printer.special.findall(after_question)[:1],
    }  # what ends the user's turn often ends all
    end = next((token.end() for token in printer.special.finditer(last) if token[0] in likely), None)
    return own if end is None else last[end:]


def _with_endings(habits: Habits, printer: Printer, middle: str, last: str) -> Habits:
    """Return the habits with the ways in which an answer ends, given what follows one in the middle and at the end."""
    shared = common_start(middle, last).rstrip()
    if tokens := list(printer.special.finditer(shared)):
        closing = shared[: tokens[-1].end()].lstrip()
        return habits._replace(closings=(closing,), end_tokens=(tokens[-1][0],))
    ends_last = printer.special.search(last)
    if shared.strip() and not ends_last:
        return habits._replace(closings=(shared.lstrip(),))
    ends = [(gap, token) for gap in (middle, last) if (token := printer.special.search(gap))]
    return habits._replace(
        closings=tuple(gap[: token.end()].lstrip() for gap, token in ends),
        end_tokens=tuple(dict.fromkeys(token[0] for _, token in ends)),
        leaves_open=bool(ends) and not ends_last,
    )


def _between(text: str, first: str, second: str) -> str:
    return text.partition(second)[0].rpartition(first)[2]
