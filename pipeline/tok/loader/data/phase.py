"""tok.Phase, and the reader of a plan that is written as a TOML file.

Weights and lengths are checked as a phase is made, so both ways of writing a plan give the same errors.
"""

import math
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

from tok.base.errors import TokError, UsageError, require, require_integer
from tok.storage.places import Place, as_place, shown
from tok.storage.stores import store_at

MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "g": 10**9, "t": 10**12}
AMOUNT = re.compile(r"((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e\+?\d\d?)?) ?([kmbgt]?)")
MOST = 10**17  # so that positions fit 64 bits
TABLE_KEYS = ("weights", "tokens", "rows", "ramp", "batch_size")


@dataclass(frozen=True)
class Phase:
    """One part of a plan: `{folder: weight}`, for so many `tokens` (a number, or text such as "10B") or `rows`.

    With `ramp`, the weights move in a line from the previous phase's to these. `batch_size` takes the place of
    the loader's for this phase. A phase's folders have one row length, and the next phase's may have another.

        plan = [tok.Phase("web", tokens="9B"), tok.Phase({"web": 1, "books": 1}, tokens="1B", ramp=True)]
        loader = tok.Loader(plan, batch_size=8)
    """

    weights: Mapping[Any, float]
    _: KW_ONLY
    tokens: int | float | str | None = None
    rows: int | float | str | None = None
    ramp: bool = False
    batch_size: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.weights, str | os.PathLike):
            object.__setattr__(self, "weights", {self.weights: 1})
        require(
            isinstance(self.weights, Mapping) and all(isinstance(f, str | os.PathLike) for f in self.weights),
            f"a phase's weights cannot be {self.weights!r}",
            "Give {folder: weight}.",
        )
        object.__setattr__(self, "weights", dict(self.weights))
        for folder, weight in self.weights.items():
            require(
                isinstance(weight, Real) and not isinstance(weight, bool) and 0 <= float(weight) < math.inf,
                f"the weight of {folder} cannot be {weight!r}",
                "Give a number, 0 or more.",
            )
        require(any(self.weights.values()), "a phase has no weight above 0", "Give some folder one.")
        require(
            (self.tokens is None) != (self.rows is None),
            "a phase needs one length",
            "Give it tokens or rows, and not both.",
        )
        require(isinstance(self.ramp, bool), f"ramp cannot be {self.ramp!r}", "Give true or false.")
        if self.batch_size is not None:
            require_integer("batch_size", self.batch_size, 1)
            object.__setattr__(self, "batch_size", int(self.batch_size))
        self.length(1)

    def __repr__(self) -> str:
        weights = {shown(folder): weight for folder, weight in self.weights.items()}
        options = (
            f"tokens={self.tokens!r}, rows={self.rows!r}, ramp={self.ramp}, batch_size={self.batch_size}"
        )
        return f"Phase(weights={weights}, {options})"

    def length(self, row_tokens: int) -> int:
        """Return the length in rows. A part of a row counts as one."""
        if self.tokens is None:
            return parse_amount("rows", self.rows)
        return -(-parse_amount("tokens", self.tokens) // row_tokens)


def parse_amount(name: str, amount: object) -> int:
    """Return the number that 4096, 1e9, "500M", "1.5T" or "1,000,000" stands for. B is a billion."""
    match = AMOUNT.fullmatch(str(amount).strip().lower().replace("_", ""))
    if match and not ("," in match[1] and match[2]):  # "1,500B" means two things, in different countries
        value = Decimal(match[1].replace(",", "")) * MULTIPLES[match[2]]
        if 1 <= value <= MOST:
            return round(value)
    raise UsageError(
        f"{name} cannot be {amount!r}", 'Give a number above 0, or text such as "500M" or "1.5B".'
    )


def is_plan_file(data: object) -> bool:
    return (
        isinstance(data, str | os.PathLike)
        and as_place(data).name.lower().endswith(".toml")
        and not os.path.isdir(data)
    )


def read_plan(path: Place) -> list[Phase]:
    """Return the phases of a TOML file. Their folders are as the file names them, so relative to it."""
    example = 'Write a [[phase]] table for each, with tokens = "10B" and weights = { web = 0.8, code = 0.2 }.'
    try:
        document = tomllib.loads(store_at(path.parent).read(path.name).decode("utf-8-sig"))
    except OSError as error:
        raise TokError(f"cannot read {path}: {error.strerror}", "Check the plan's path.") from None
    except UnicodeDecodeError:
        raise TokError(f"{path} is not UTF-8", "Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        advice = (
            f'{example} Put quotes around a path, as in "data/web" = 1, and around an amount with a letter.'
        )
        raise TokError(f"{path} is not TOML: {error}", advice) from None
    tables = document.pop("phase", None)
    if document.keys() & {"source", "input"}:
        raise TokError(
            f"{path} is the file of a build, and no plan", "Give the plan.toml that `tok build` writes."
        )
    if document:
        raise TokError(f"{path} has {next(iter(document))!r}, and a plan has only [[phase]] tables", example)
    if not (isinstance(tables, list) and tables and all(isinstance(table, dict) for table in tables)):
        raise TokError(f"{path} has no [[phase]] table", example)
    phases = []
    for index, table in enumerate(tables):
        try:
            phases.append(phase_of(table))
        except UsageError as error:
            raise TokError(f"{path}, phase {index}: {error.cause}", error.advice) from None
    return phases


def phase_of(table: dict[str, Any]) -> Phase:
    for key in table:
        require(key in TABLE_KEYS, f"there is no key {key!r}", f"A phase has {', '.join(TABLE_KEYS)}.")
    require(
        "weights" in table, "it has no weights", "Add a line such as weights = { web = 0.8, code = 0.2 }."
    )
    for name, weight in table["weights"].items() if isinstance(table["weights"], dict) else ():
        require(
            not isinstance(weight, dict),
            f"TOML reads the dot after {name!r} as a table",
            "Put that name in quotes.",
        )
    return Phase(**table)
