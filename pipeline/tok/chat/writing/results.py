"""Keeping each result with its call, under a template that writes no ids.

Results of parallel calls are saved in the order in which they came. Without their ids, only the order can tell a
model which call each answers.
"""

from tok.chat.messages.conversation import RESULT_ROLES, Conversation
from tok.chat.writing.printer import Printer


def with_results_in_order(conversation: Conversation, printer: Printer) -> Conversation:
    """Return the conversation with its results in the order of their calls, unless the text shows their ids."""
    messages, moved = list(conversation.messages), []
    for index, message in enumerate(conversation.messages):
        ids = [call.get("id") for call in message.get("tool_calls", ())]
        results = messages[index + 1 : index + 1 + len(ids)]
        if len(ids) > 1 and all(
            one["role"] in RESULT_ROLES and one.get("tool_call_id") in ids for one in results
        ):
            in_order = sorted(results, key=lambda result: ids.index(result.get("tool_call_id")))
            if in_order != results:
                messages[index + 1 : index + 1 + len(ids)] = in_order
                moved += ids
    if not moved:
        return conversation
    text = printer.try_write(conversation) or ""
    shows_ids = all(text.count(str(call_id)) > 1 for call_id in moved) and _ids_matter(conversation, printer)
    return conversation if shows_ids else conversation._replace(messages=messages)


def _ids_matter(conversation: Conversation, printer: Printer) -> bool:
    """Tell whether the template reads the results' ids. A short id could be in the text by chance."""
    return any("tool_call_id" in keys for keys in printer.keys_read(conversation))
