"""Encoding records as plain text.

Each field's text becomes a document of bare ids, by that field's vocabulary. Nothing is put around it and nothing
is stored beside it, so packing and the tasks may frame it and cut it as they need.
"""

from tok.corpus.records import Parsed, Records
from tok.stages.shard.encoding.interface import EncodedRecords, RecordEncoder, by_folder
from tok.tokens.shards.writer import Encoded
from tok.vocab.vocabulary import documents_spelling_special, encode_block


class TextEncoder(RecordEncoder):
    """The encoder for records whose fields are plain text."""

    framed, may_cut = False, True

    def encode(self, records: Records, parsed: Parsed, holdout: float) -> EncodedRecords:
        outputs = [self._encode_all(records, own) for own in by_folder(parsed, holdout)]
        spelling = set().union(*map(documents_spelling_special, self.vocabs, parsed.texts))
        return EncodedRecords(outputs, parsed.faults, parsed.unread, len(spelling))

    def _encode_all(self, records: Records, parsed: Parsed) -> Encoded:
        fields = list(map(encode_block, self.vocabs, parsed.texts))
        ids, offsets = [own for own, _ in fields], [own for _, own in fields]
        return Encoded(ids, offsets, self.count_unknown(ids), records.lines[parsed.indices], parsed.kept)
