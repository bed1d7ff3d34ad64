"""tok.Preference: the case of tok.Fields for chosen and rejected answers, as DPO and reward models need."""

from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar

from tok.base.errors import TokError, require
from tok.loader.tasks.fields import Fields
from tok.loader.tasks.task import FORM
from tok.tokens.shards.reader import ShardReader

SIDES = ("chosen", "rejected")


@dataclass(frozen=True)
class Preference(Fields):
    """The task with both conversations of a pair in a row, padded to the batch's longest or, with "max", `max_length`.

    The labels are unshifted, and -100 but on the last answer. A pair that is longer than `max_length` is dropped,
    or with "truncate" cut, unless nothing would be left of an answer.

        loader = tok.Loader("tok-out/shards", 4, task=tok.Preference(1024))
        chosen = loader.next_batch()["chosen_input_ids"]
    """

    max_length: int | None = None
    _: KW_ONLY
    fields: ClassVar[tuple[str, str]] = SIDES  # type: ignore[misc]
    overflow: str = "drop"
    pad_to: str = field(default="longest", metadata=FORM)

    ONE_WIDTH = True

    def __post_init__(self) -> None:
        require(
            not isinstance(self.max_length, dict),
            "tok.Preference has one max_length for both sides",
            "Give a number, or use tok.Fields.",
        )
        super().__post_init__()

    def fields_in(self, data: ShardReader) -> list[int]:
        if not (data.has_mask and data.framed) or tuple(data.fields) != SIDES:
            raise TokError(
                f"tok.Preference needs preference pairs, and {data.path} holds none",
                "Run `tok shard --chat` on records with the fields chosen and rejected.",
            )
        return super().fields_in(data)
