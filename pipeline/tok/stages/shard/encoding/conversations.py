"""Encoding records as conversations.

Each whole record is rendered by the chat template in another process, and that text is tokenized here, with a
loss mask. The template writes the special tokens, so a conversation is framed already, and must stay whole.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from tok.base.account import Account
from tok.base.progress import Reporter
from tok.base.sizes import counted
from tok.chat.messages.omissions import ignore_flag
from tok.chat.rendering.blocks import Chat, RenderedRecords, render_records
from tok.chat.rendering.left_out import TRIMMED, UNDEFINED
from tok.chat.templates.limits import Runaway, within_limits
from tok.corpus.fields import folded
from tok.corpus.reading.reader import BadLine
from tok.corpus.records import Fault, Parsed, Records
from tok.stages.shard.encoding.interface import EncodedRecords, RecordEncoder, Remark
from tok.stages.shard.encoding.masks import encode_with_mask, piece_table, spelling_special, with_start
from tok.tokens.shards.writer import Encoded
from tok.tokens.token_arrays import MASK

LAYOUT, PROSE = "layout", "prose"  # the kinds of remark


@dataclass(frozen=True)
class ConversationEncoder(RecordEncoder):
    """The encoder for records that hold a conversation, or a preference pair."""

    chat: Chat
    also_read: frozenset[str]  # the folded names of the fields that are kept or tested
    announced: str | None  # the layout of the first records
    start_id: int | None = None  # goes before each document, where the template does not write it

    framed, may_cut, token_arrays = True, False, (MASK,)
    holds_gil = True

    def recipe(self) -> dict[str, Any]:
        return {"chat": self.chat.recipe()}

    def load(self) -> None:
        super().load()
        for vocab in self.vocabs:
            piece_table(vocab)

    def encode(self, records: Records, parsed: Parsed, holdout: float) -> EncodedRecords:
        texts = parsed.texts[0]
        try:
            rendering = within_limits(
                texts.nbytes, render_records, self.chat, texts.strings(), holdout, self.also_read
            )
        except Runaway as runaway:  # never skipped, since every record might take as long
            error = runaway.as_error(self.chat.template.shown)
            if runaway.record is None:
                raise error from None
            fault = Fault(int(parsed.indices[runaway.record]), error.cause, error.advice)
            raise BadLine(records.placed(fault)) from None
        outputs = [self._encode_rendered(records, parsed, rendered) for rendered in rendering.by_folder]
        # The renderer saw only the records that were parsed, and numbered them afresh.
        faults = [fault._replace(record=int(parsed.indices[fault.record])) for fault in rendering.faults]
        return EncodedRecords(
            outputs,
            sorted([*parsed.faults, *faults]),
            rendering.unread,
            sum(map(self._count_spelling_special, rendering.by_folder)),
            changed=[rendered.changed for rendered in rendering.by_folder],
            remarks=[(LAYOUT, name) for name in rendering.layouts]
            + [(PROSE, name) for name in rendering.prose],
        )

    def report(self, remarks: Collection[Remark], account: Account, reporter: Reporter) -> None:
        selection = self.chat.selection
        for kind, name in sorted(remarks):
            if kind == LAYOUT and name != self.announced:
                reporter.note(f"Conversations: also {name}")
            elif kind == PROSE and folded(name) not in selection.ignore:
                reporter.warn(
                    f"the field {name!r} holds as much prose as the prompt, and is not read; "
                    f"--compose can put it in the conversation, and {ignore_flag(name)} says that it may go"
                )
        if undefined := account.count(UNDEFINED):
            reporter.warn(
                f"in {counted(undefined, 'conversation')} the chat template writes the calls, but not the definitions "
                f"of their tools; put those in the system prompt, or pass {ignore_flag('tools')} if that is meant"
            )
        if (trimmed := account.count(TRIMMED)) and selection.train_on != "last":
            reporter.note(
                f"The chat template trims the reasoning from earlier turns of {counted(trimmed, 'conversation')}, so "
                "those answers are learned without it. --train-on last trains only on the answer that keeps its own."
            )

    def _count_spelling_special(self, rendered: RenderedRecords) -> int:
        return len(set().union(*map(spelling_special, self.vocabs, rendered.fields)))

    def _encode_rendered(self, records: Records, parsed: Parsed, rendered: RenderedRecords) -> Encoded:
        fields = list(map(encode_with_mask, self.vocabs, rendered.fields))
        if self.start_id is not None:
            fields = [with_start(field, self.start_id) for field in fields]
        ids = [field.ids for field in fields]
        return Encoded(
            ids=ids,
            offsets=[field.offsets for field in fields],
            unknown=self.count_unknown(ids),
            lines=records.lines[parsed.indices[rendered.indices]],
            kept=[column.take(rendered.indices) for column in parsed.kept],
            by_token={MASK: [field.mask for field in fields]},
        )
