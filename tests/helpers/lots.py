"""A lot of records in memory, on which a test can run one step of cleaning."""

import copy

from tok._native import Texts


class FakeLot:
    """Each record is a text, or a dict with one. `added` has the fields of earlier steps."""

    def __init__(self, records, **added):
        self._records = [{"text": record} if isinstance(record, str) else record for record in records]
        self.texts = Texts.from_strings(record["text"] for record in self._records)
        self.added = added

    def records(self):
        return copy.deepcopy(self._records)

    def values(self, field):
        return [record.get(field) for record in self._records]
