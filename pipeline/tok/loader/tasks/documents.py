"""tok.Documents: shards become batches with one document in each row, as classification and tagging need.

Shards are bare, so the frame is added as the documents are copied.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from tok.base.errors import TokError, UsageError, require, require_choice, require_integer
from tok.corpus.fields import listed
from tok.loader.order.buckets import Buckets
from tok.loader.rows.documents.pairs import PairRows
from tok.loader.rows.documents.single import SingleRows
from tok.loader.rows.documents.tagged import TaggedRows
from tok.loader.rows.rows import Rows
from tok.loader.tasks.padded_lines import PaddedLines
from tok.tokens.shards.reader import ShardReader


@dataclass(frozen=True)
class Documents(PaddedLines):
    """The task with one document in each row, between the start and end tokens.

    It is cut to `max_length`, and padded to that, to its bucket or to the batch's longest. Two fields are joined as the
    model's tokenizer joins a pair. The longer is cut first, or with `truncate` only the "first" or the "second". Tagged
    words and conversations come with `labels`. A conversation is left out if the cut leaves nothing to train on.

        loader = tok.Loader("tok-out/shards", 16, task=tok.Documents(64, buckets="auto"))
        ids = loader.next_batch()["input_ids"]
        pairs = tok.Documents(128, field=("premise", "hypothesis"))
    """

    max_length: int
    _: KW_ONLY
    field: str | Sequence[str] | None = None
    truncate: str | None = None
    buckets: Buckets = None
    pad_to: str = "bucket"

    KEYS = ("input_ids", "attention_mask")

    def __post_init__(self) -> None:
        require_integer("max_length", self.max_length, 3)
        self.check_padding()
        if not isinstance(self.field, str | None):
            require(
                isinstance(self.field, list | tuple) and [type(name) for name in self.field] == [str, str],
                f"field cannot be {self.field!r}: tok.Documents puts one field in a row, or a pair",
                "Name one or two. For each field on a line of its own, use tok.Fields.",
            )
            object.__setattr__(self, "field", tuple(self.field))
        require_choice("truncate", self.truncate, (None, "longest", "first", "second"))
        if self.truncate == "longest":  # so that a state has one name for it
            object.__setattr__(self, "truncate", None)
        require(
            self.truncate is None or isinstance(self.field, tuple),
            "truncate says which text of a pair is cut",
            "Name two fields, as in field=('question', 'passage').",
        )

    def fields_in(self, data: ShardReader) -> list[int]:
        if isinstance(self.field, str | None):
            if self.field is None and len(data.fields) > 1 and not data.framed:
                first, second, *_ = data.fields
                raise UsageError(
                    f"{data.path} has the fields {listed(data.fields)}",
                    f"Name one with field=, or join two with field={first, second}. tok.Fields gives them side by side.",
                )
            return [data.field_index(self.field)]
        if len(data.fields) < len(set(self.field)):
            raise TokError(
                f"a pair needs two fields, and {data.path} has only {data.fields[0]!r}",
                f"Run `tok shard --field {self.field[0]} --field {self.field[1]}`.",
            )
        return list(map(data.field_index, self.field))

    def bind(self, data: ShardReader, seed: int) -> Rows:
        fields = self.fields_in(data)
        if len(fields) == 2:
            return PairRows(data, fields, self.max_length, self.truncate)
        if data.has_words:
            return TaggedRows(data, self.max_length)
        return SingleRows(data, fields[0], self.max_length)
