"""Encoding records as conversations.

Each whole record is rendered by the chat template in another process, and that text is tokenized here, with a
loss mask. The template writes the special tokens, so a conversation is framed already, and must stay whole.
"""

from dataclasses import dataclass
from typing import Any

from tok.chat.rendering.blocks import Chat, RenderedRecords, render_records
from tok.chat.templates.limits import Runaway, within_limits
from tok.corpus.reading.reader import BadLine
from tok.corpus.records import Fault, Parsed, Records
from tok.stages.shard.encoding.interface import EncodedRecords, RecordEncoder
from tok.stages.shard.encoding.masks import encode_with_mask
from tok.tokens.shards.writer import Encoded
from tok.tokens.token_arrays import MASK


@dataclass(frozen=True)
class ConversationEncoder(RecordEncoder):
    """The encoder for records that hold a conversation, or a preference pair."""

    chat: Chat
    also_read: frozenset[str]  # the folded names of the fields that are kept or tested

    framed, may_cut, token_arrays = True, False, (MASK,)

    def recipe(self) -> dict[str, Any]:
        return {"chat": self.chat.recipe()}

    def encode(self, records: Records, parsed: Parsed, holdout: float) -> EncodedRecords:
        texts = parsed.texts[0]
        try:
            by_folder, faults, unread = within_limits(
                texts.nbytes, render_records, self.chat, texts.strings(), holdout, self.also_read
            )
        except Runaway as runaway:  # never skipped, since every record might take as long
            error = runaway.as_error(self.chat.template.shown)
            if runaway.record is None:
                raise error from None
            fault = Fault(int(parsed.indices[runaway.record]), error.cause, error.advice)
            raise BadLine(records.placed(fault)) from None
        outputs = [self._encode_rendered(records, parsed, rendered) for rendered in by_folder]
        # The renderer saw only the records that were parsed, and numbered them afresh.
        faults = [fault._replace(record=int(parsed.indices[fault.record])) for fault in faults]
        return EncodedRecords(outputs, sorted([*parsed.faults, *faults]), unread)

    def _encode_rendered(self, records: Records, parsed: Parsed, rendered: RenderedRecords) -> Encoded:
        fields = list(map(encode_with_mask, self.vocabs, rendered.fields))
        ids = [field.ids for field in fields]
        return Encoded(
            ids=ids,
            offsets=[field.offsets for field in fields],
            unknown=self.count_unknown(ids),
            lines=records.lines[parsed.indices[rendered.indices]],
            kept=[[column[index] for index in rendered.indices.tolist()] for column in parsed.kept],
            by_token={MASK: [field.mask for field in fields]},
        )
