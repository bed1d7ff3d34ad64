"""Encoding records as plain text.

Each field's text becomes a document of bare ids, by that field's vocabulary. Nothing is put around it and nothing
is stored beside it, so packing and the tasks may frame it and cut it as they need.
"""

from collections.abc import Iterator

from tok.corpus.records import Parsed, Records
from tok.corpus.selection.holdout import divide_for_holdout
from tok.stages.shard.encoding.interface import EncodedRecords, RecordEncoder
from tok.tokens.shards.writer import Encoded
from tok.vocab.vocabulary import documents_spelling_special, encode_block


class TextEncoder(RecordEncoder):
    """The encoder for records whose fields are plain text."""

    framed, may_cut = False, True

    def encode(self, records: Records, parsed: Parsed, holdout: float) -> EncodedRecords:
        by_folder = _divide(parsed, holdout) if holdout else [parsed]
        outputs = [self._encode_all(records, own) for own in by_folder]
        spelling = set().union(*map(documents_spelling_special, self.vocabs, parsed.texts))
        return EncodedRecords(outputs, parsed.faults, parsed.unread, len(spelling))

    def _encode_all(self, records: Records, parsed: Parsed) -> Encoded:
        fields = list(map(encode_block, self.vocabs, parsed.texts))
        ids, offsets = [own for own, _ in fields], [own for _, own in fields]
        return Encoded(ids, offsets, self.count_unknown(ids), records.lines[parsed.indices], parsed.kept)


def _divide(parsed: Parsed, holdout: float) -> Iterator[Parsed]:
    """Yield the records that stay, and then those that are held out. Their first field's text decides."""
    for chosen in divide_for_holdout(parsed.texts[0], holdout):
        if len(chosen) == len(parsed.indices):
            yield parsed  # not a copy, which matters for a very long document
        else:
            kept = [[column[i] for i in chosen.tolist()] for column in parsed.kept]
            yield Parsed(parsed.indices[chosen], [texts.take(chosen) for texts in parsed.texts], kept)
