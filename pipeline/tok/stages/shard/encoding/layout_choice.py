"""Finding where a corpus's records hold their conversations, from the options and the first records.

What is found is said once. All jobs then agree on whether the records are preference pairs.
"""

from dataclasses import replace

from tok.base.errors import TokError, require
from tok.base.options import as_names
from tok.base.progress import Reporter
from tok.chat.messages.flags import LABEL
from tok.chat.records.fields import NAME_THE_FIELDS, PAIR, ChatRecord
from tok.chat.records.layouts import ChatLayout, layout_of, layout_of_column, record_of
from tok.chat.records.selection import ChatSelection
from tok.chat.records.turns import refuse_tree
from tok.chat.rendering.blocks import parse_record
from tok.corpus.fields import folded, listed
from tok.corpus.reading.peeking import first_texts
from tok.corpus.records import BadRecord
from tok.corpus.selection.splits import Corpus
from tok.stages.shard.options import ShardOptions


def find_selection(
    corpus: Corpus, asked: ShardOptions, reporter: Reporter
) -> tuple[ChatSelection, str | None, Corpus]:
    """Return the selection, the name of the layout that was announced, and the corpus to read from now on."""
    names = as_names(asked.field)
    require(
        (len(names) <= 1 or set(names) == set(PAIR)) and not any("=" in name for name in names),
        "with --chat, --field names the one column that holds the messages",
        "Leave it out for a known layout, or make a prompt and a completion with --compose.",
    )
    selection = ChatSelection(
        asked.train_on or "assistant",
        ignore=frozenset(map(folded, as_names(asked.ignore))),
        composed=frozenset(folded(one.name) for one in corpus.reading.compose),
        keeps_label=LABEL in map(folded, corpus.reading.keep),
    )
    layout: ChatLayout | None
    record: ChatRecord = {}
    if len(names) == 1:
        selection, layout = replace(selection, column=names[0]), layout_of_column(names[0])
    else:
        texts, corpus = first_texts(corpus)
        layout, record = _first_layout(
            texts, corpus.sources[0].shown, True if names else None, selection.composed
        )
    if len(names) > 1 or (layout and layout.is_pair):
        require(
            asked.train_on != "all",
            "--train-on all does not apply to preference pairs",
            "Leave it out: their loss is on the last answer.",
        )
        selection = replace(selection, train_on="last", pairs=True)
    announced = layout.described(record) if layout and layout.read is not refuse_tree else None
    if announced:
        reporter.note(f"Conversations: {announced}")
    return selection, announced, corpus


def _first_layout(
    texts: list[str], shown: str, pairs: bool | None, composed: frozenset[str]
) -> tuple[ChatLayout | None, ChatRecord]:
    """Return the first record that has a layout, after that layout, or raise if none has.

    If no record can even be read, there is none: the jobs then say why, and where.
    """
    seen: dict[str, None] = {}
    for text in texts:
        try:
            record = record_of(parse_record(text))
        except (BadRecord, RecursionError):
            continue
        if layout := layout_of(record, pairs, composed):
            return layout, record
        seen |= dict.fromkeys(record)
    if seen:
        what = "preference pairs" if pairs else "conversations"
        raise TokError(
            f"{shown} holds no {what} that tok knows; its fields are {listed(list(seen))}", NAME_THE_FIELDS
        )
    return None, {}
