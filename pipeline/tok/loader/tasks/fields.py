"""tok.Fields: shards become batches with every field of a record side by side, as embedding models need."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from tok.base.errors import TokError, require, require_choice, require_integer
from tok.corpus.fields import listed
from tok.loader.order.buckets import Buckets
from tok.loader.order.regimes import Widths
from tok.loader.rows.documents.fields import FieldRows, longest_line
from tok.loader.rows.rows import Rows
from tok.loader.tasks.padded_lines import PaddedLines
from tok.loader.tasks.task import FORM
from tok.tokens.shards.reader import ShardReader


@dataclass(frozen=True)
class Fields(PaddedLines):
    """The task with a line for each field: the field `anchor` gives `anchor_input_ids` and `anchor_attention_mask`.

    Each is framed as the model's tokenizer frames one text, and cut to `max_length`, which may be a dict by field.
    `fields` picks some, in that order. With `overflow="drop"`, a record that does not fit is left out.

        task = tok.Fields({"anchor": 32, "positive": 256}, fields=("anchor", "positive"))
        anchors = tok.Loader("tok-out/shards", 64, task=task).next_batch()["anchor_input_ids"]
    """

    max_length: int | Mapping[str, int] | None = None
    _: KW_ONLY
    fields: Sequence[str] | None = None
    overflow: str = "truncate"
    buckets: Buckets = None
    pad_to: str = field(default="bucket", metadata=FORM)

    KEYS = ()

    def __post_init__(self) -> None:
        if isinstance(self.max_length, Mapping):
            object.__setattr__(self, "max_length", dict(self.max_length))
            for name, length in self.max_length.items():
                require_integer(f"max_length of {name!r}", length, 2)
        elif self.max_length is not None:
            require_integer("max_length", self.max_length, 2)
        if self.fields is not None:
            names = [self.fields] if isinstance(self.fields, str) else self.fields
            require(
                isinstance(names, list | tuple) and names and all(isinstance(name, str) for name in names),
                f"fields cannot be {self.fields!r}",
                "Give a list of names.",
            )
            object.__setattr__(self, "fields", tuple(names))
        require_choice("overflow", self.overflow, ("drop", "truncate"))
        self.check_padding()

    def fields_in(self, data: ShardReader) -> list[int]:
        if data.has_words or (data.has_mask and not data.framed):
            raise TokError(
                f"tok.Fields would lose the words or the loss mask of {data.path}", "Use tok.Documents."
            )
        fields = list(range(len(data.fields)) if self.fields is None else map(data.field_index, self.fields))
        require(len(set(fields)) == len(fields), "fields names a field twice", "Name each once.")
        return fields

    def bind_all(self, readers: Sequence[ShardReader], seed: int) -> list[Rows]:
        widths = tuple(map(max, zip(*map(self._widths, readers), strict=True)))
        widths = (max(widths),) * len(widths) if self.ONE_WIDTH else widths
        return [FieldRows(data, self.fields_in(data), widths, self.overflow) for data in readers]

    def _widths(self, data: ShardReader) -> Widths:
        fields = self.fields_in(data)
        if not isinstance(self.max_length, Mapping):
            return tuple(self.max_length or longest_line(data, field) for field in fields)
        given = {data.field_index(name): length for name, length in self.max_length.items()}
        missing = [data.fields[field] for field in fields if field not in given]
        require(
            not missing,
            f"max_length has no length for {listed(missing)}",
            "Give one for each field, or name those that you want with fields=.",
        )
        return tuple(given[field] for field in fields)
