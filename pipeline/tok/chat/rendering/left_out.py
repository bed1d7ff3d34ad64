"""Having a template write all of a conversation, or saying what it leaves out.

The conversation is tried in each form until nothing is missing. A part that is missing in every form makes a bad
record, unless --ignore names it. Two losses are the design of some templates, and are only counted: reasoning from
before the last answer, and the definition of a tool whose call is written.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from tok.chat.locating.anchors import ARGUMENTS, INLINE, NO_MESSAGE, RecordPart
from tok.chat.locating.placing import AnchoredText, place
from tok.chat.messages.conversation import REASONING_KEYS, RESULT_ROLES, Conversation
from tok.chat.messages.omissions import SKIP_SUCH, go_on_without
from tok.chat.messages.tools import schema_of
from tok.chat.templates.sandbox import TemplateRefusal
from tok.chat.writing.forms import IDS, PARTS, Form, larger_forms, rewrites, rewritings_for
from tok.chat.writing.printer import Printer
from tok.corpus.records import BadRecord

# The account's causes.
IGNORED, TRIMMED, UNDEFINED, NEW_IDS = "ignored", "reasoning_trimmed", "undefined_tools", "call_ids"
MOST_REWRITINGS = 4  # in one form
REASONING = "reasoning"  # --ignore takes it for reasoning under any key, or within the content
QUOTED_TAG = re.compile(r"""([`'"])([<\[◁][^\s`'"]{1,30}[>\]▷])\1""")
REFUSED_AT_TIMES = ("system", "developer", "tools", "documents")  # some templates raise an error on these


class Written(NamedTuple):
    """A conversation as a template has written it."""

    conversation: Conversation
    placement: AnchoredText
    changes: frozenset[str]  # the causes under which the account counts it


def write_whole(printer: Printer, conversation: Conversation, ignored: Collection[str]) -> Written:
    """Return the conversation in the smallest form that loses nothing, or else in one that loses only what may go."""
    try:
        placement = _fullest(printer, conversation)
    except TemplateRefusal as refusal:
        rest = _without(conversation, ignored)
        if rest == conversation or not any(rest.trained):
            raise _explained(refusal, printer, conversation) from None
        written = write_whole(printer, rest, ignored)
        return written._replace(changes=written.changes | {IGNORED})
    _refuse_mentioned_tags(placement, conversation)
    changes = {NEW_IDS} if rewrites(placement.printer.form, IDS) else set()
    for part in placement.missing:
        if _is_trimmed(part, placement, conversation):
            changes.add(TRIMMED)
        elif any(name in ignored for name in _names_of(part, conversation)):
            changes.add(IGNORED)
        elif _is_called_tool(part, conversation):
            changes.add(UNDEFINED)
        else:
            raise _left_out(part, placement, conversation)
    return Written(conversation, placement, frozenset(changes))


def _fullest(printer: Printer, conversation: Conversation) -> AnchoredText:
    """Return the text in the smallest form that loses least. If no form gives one, raise the first error.

    A form is made larger only if it was refused or lost other parts than those before it, since most rewritings
    mean nothing to a template.
    """
    best: AnchoredText | None = None
    fewest, errors = 0, []
    forms: list[Form] = [()]  # it grows as it is read
    losses: list[list[RecordPart]] = []
    for form in forms:
        try:
            placement = place(printer.with_form((*form, *printer.form)), conversation)
        except BadRecord as error:
            errors.append(error)
        else:
            lost = [part for part in placement.missing if not _is_trimmed(part, placement, conversation)]
            if not lost:
                return placement
            # A template that takes no parts may pass over them, which would hide its own error.
            is_misleading = best is None and rewrites(form, PARTS)
            if not is_misleading and (best is None or len(lost) < fewest):
                best, fewest = placement, len(lost)
            if lost in losses:
                continue
            losses.append(lost)
        if not form:  # the first has failed, and only now are they needed
            rewritings = rewritings_for(conversation)
        if len(form) < MOST_REWRITINGS:
            forms += [larger for larger in larger_forms(form, rewritings) if larger not in forms]
    if best is None:
        raise errors[0]
    return best


def _refuse_mentioned_tags(placement: AnchoredText, conversation: Conversation) -> None:
    """Raise if the template has cut an answer at a tag in quotes, which the answer only speaks of."""
    for number, message in enumerate(conversation.messages, 1):
        content = message.get("content", "") if message["role"] == "assistant" else ""
        for mention in QUOTED_TAG.finditer(content):
            if mention[0] not in placement.text and mention[2] in placement.sought:
                raise BadRecord(
                    f"message {number} speaks of {mention[2]}, which the chat template takes for a mark of reasoning",
                    f"Reword the message. {SKIP_SUCH}",
                )


def _is_trimmed(part: RecordPart, placement: AnchoredText, conversation: Conversation) -> bool:
    """Tell whether a missing part is reasoning, in a message that was written and is not the last one to be taught."""
    if part.key not in (INLINE, *REASONING_KEYS):
        return False
    if part.key == INLINE and not any(
        one.part and one.part.message == part.message for _, one in placement.placed
    ):
        return False
    later = conversation.messages[part.message + 1 :]
    return not conversation.trained[part.message] or any(message["role"] == "assistant" for message in later)


def _is_called_tool(part: RecordPart, conversation: Conversation) -> bool:
    """Tell whether a missing part is a tool that the conversation calls. DeepSeek's templates write only the calls."""
    if part.message != NO_MESSAGE or part.key != "tools" or not conversation.tools:
        return False
    schema = schema_of(conversation.tools[part.number])
    calls = (call for message in conversation.messages for call in message.get("tool_calls", ()))
    return isinstance(schema, dict) and any(call["function"]["name"] == schema.get("name") for call in calls)


def _names_of(part: RecordPart, conversation: Conversation) -> list[str]:
    """Return the names by which --ignore may let a part go. The first is the one to advise."""
    if part.message == NO_MESSAGE:
        return [part.key]
    role = conversation.messages[part.message]["role"]
    if part.key == "content":
        return ["content"] if role == "assistant" else [role]
    if part.key in (INLINE, *REASONING_KEYS):
        return [REASONING] if part.key == INLINE else [part.key, REASONING]
    return ["tool_calls" if part.key == ARGUMENTS else part.key, role]


def _left_out(part: RecordPart, placement: AnchoredText, conversation: Conversation) -> BadRecord:
    name, where = _names_of(part, conversation)[0], f"message {part.message + 1}"
    if part.message == NO_MESSAGE:
        what = f"the record's {part.key}"
    elif part.key == "content" and "tool_calls" in conversation.messages[part.message]:
        what = f"the text beside a tool call in {where}"
    elif part.key == "content":
        what = f"the content of {where}, whose role is {conversation.messages[part.message]['role']!r}"
    elif part.key in (INLINE, *REASONING_KEYS):
        what = f"the reasoning of {where}" + ("" if part.key == INLINE else f", which is under {part.key!r}")
        if part.message + 1 < len(conversation.messages):
            what += ", perhaps because a message with no answer follows it"
    elif part.key in ("tool_calls", ARGUMENTS):
        what = (
            f"a tool call of {where}" if part.key == "tool_calls" else f"the arguments of a call in {where}"
        )
    else:
        what = f"the key {part.key!r} of {where}"
    advice = _other_template(name)
    if name == "tool_calls" and not any(one.part and one.part.key == name for _, one in placement.placed):
        advice = f"Give --chat-template one that writes such calls. {SKIP_SUCH}"
    return BadRecord(f"the chat template leaves out {what}", advice)


def _other_template(name: str) -> str:
    return f"Give --chat-template one that writes it. {go_on_without(name)}"


def _explained(refusal: TemplateRefusal, printer: Printer, conversation: Conversation) -> BadRecord:
    """Return a template's error with the advice that fits, found by taking parts away until it raises none."""
    for name in REFUSED_AT_TIMES:
        rest = _without(conversation, [name])
        if rest != conversation and printer.try_write(rest) is not None:
            return BadRecord(f"{refusal.cause} (it takes the rest, without {name!r})", _other_template(name))
    talk = [m for m in conversation.messages if "tool_calls" not in m and m["role"] not in RESULT_ROLES]
    if 0 < len(talk) < len(conversation.messages) and printer.try_write(Conversation(talk)) is not None:
        advice = f"The template cannot write these tool calls. Give --chat-template one that can. {SKIP_SUCH}"
        return BadRecord(refusal.cause, advice)
    return refusal


def _without(conversation: Conversation, names: Collection[str]) -> Conversation:
    """Return the conversation without the messages in those roles, and without its tools or documents if named."""
    kept = [index for index, message in enumerate(conversation.messages) if message["role"] not in names]
    return conversation._replace(
        messages=[conversation.messages[index] for index in kept],
        trained=tuple(conversation.trained[index] for index in kept),
        tools=None if "tools" in names else conversation.tools,
        documents=None if "documents" in names else conversation.documents,
    )
