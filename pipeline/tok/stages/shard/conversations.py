"""A block of records as conversations: rendered, in another process, and then tokenized."""

from tok import _native
from tok.base.arrays import Int64s
from tok.chat.rendering.blocks import RenderedRecords, render_records
from tok.chat.templates.limits import Runaway, within_limits
from tok.corpus.reading.reader import BadLine, PlacedChunk, parse_chosen
from tok.corpus.records import Fault, Parsed, Records
from tok.stages.driver.jobs import CorpusJob
from tok.stages.shard.masks import encode_conversations
from tok.stages.shard.preparing import Sharding
from tok.tokens.shards.writer import Encoded
from tok.tokens.token_arrays import MASK


def tokenize_conversations(
    settings: Sharding, job: CorpusJob, records: Records, item: PlacedChunk
) -> tuple[list[Encoded], Parsed]:
    """The documents for each folder, and what was parsed, with all the bad records."""
    assert settings.chat is not None
    chat = settings.chat
    outputs: list[Encoded] = []

    def parse(indices: Int64s) -> Parsed:
        """A record that cannot be rendered is as bad as one that cannot be read."""
        parsed = records.parse(indices)
        texts = parsed.texts[0]
        try:
            parts, faults = within_limits(
                texts.nbytes, render_records, chat, texts.strings(), settings.holdout
            )
        except Runaway as runaway:  # never skipped, since every record might take as long
            error = runaway.as_error(chat.template.shown)
            if runaway.record is None:
                raise error from None
            fault = Fault(int(parsed.indices[runaway.record]), error.cause, error.advice)
            raise BadLine(records.placed(fault)) from None
        outputs.extend(_encode(settings, records, parsed, part) for part in parts)
        faults = [fault._replace(record=int(parsed.indices[fault.record])) for fault in faults]
        return parsed._replace(faults=sorted([*parsed.faults, *faults]))

    return outputs, parse_chosen(records._replace(parse=parse), item.first, job.read, settings.reading)


def _encode(settings: Sharding, records: Records, parsed: Parsed, rendered: RenderedRecords) -> Encoded:
    vocab = settings.vocabs[0]
    fields = [encode_conversations(vocab, block) for block in rendered.fields]
    return Encoded(
        ids=[field.ids for field in fields],
        offsets=[field.offsets for field in fields],
        unknown=[0 if vocab.unk_id is None else _native.count(field.ids, vocab.unk_id) for field in fields],
        lines=records.lines[parsed.indices[rendered.indices]],
        kept=[[column[index] for index in rendered.indices.tolist()] for column in parsed.kept],
        by_token={MASK: [field.mask for field in fields]},
    )
