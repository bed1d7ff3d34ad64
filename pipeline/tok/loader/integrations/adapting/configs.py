"""Works out the sizes and token ids that a model's configs have under the new vocabulary.

A setting is known by its name, since nothing else in a config says which numbers are ids.
"""

import re
from collections.abc import Iterator
from typing import Any

from tok.base.errors import TokError
from tok.vocab.files.old_ids import OLD_IDS, OldIds

# Each of these holds ids that the model needs, alone or in lists and dicts.
NEEDED_IDS = re.compile(
    r"\w*token_(ids?|index)|(pad|unk|bos|eos|mask)_index|(im|image|slice|point|center|newline)\w*_id"
    r"|force_words_ids|lang_to_id|task_to_id"
)
# Each of these is a list of ids, or of runs of ids, that generation avoids or favours.
STEERING_IDS = ("suppress_tokens", "begin_suppress_tokens", "bad_words_ids", "sequence_bias")
# With any of these, the model computes with an id's value, so it would misread a new or renumbered piece.
USES_OF_VALUES = {
    "no_timestamps_token_id": "reads every later id as a timestamp",
    "image_token_offset": "keeps a range of ids for images",
    "vocabulary_map": "keeps a range of ids for images",
    "ple_layer_ids": "hashes runs of ids",
}
PARTIAL_SIZES = ("unpadded_vocab_size", "vocab_size_per_layer_input")  # may cover only the first ids
BY_HAND = f"Change this model yourself, with the vocabulary's {OLD_IDS}."


def configs_in(model: Any, rows: int) -> list[Any]:
    """Return each config of the model and its parts once, but for those of a part with another vocabulary."""
    held = [getattr(part, name, None) for part in model.modules() for name in ("config", "generation_config")]
    own = nested_configs(model.config, rows)
    own += [config for config in held if hasattr(config, "to_dict") and _size_in(config) in (None, rows)]
    return list({id(config): config for config in own}.values())


def nested_configs(config: Any, rows: int) -> list[Any]:
    """Return the config, and those inside it that have no other vocabulary."""
    return [one for one in _with_nested(config) if one is config or _size_in(one) in (None, rows)]


def _with_nested(config: Any) -> Iterator[Any]:
    yield config
    for value in vars(config).values():
        if hasattr(value, "get_text_config"):
            yield from _with_nested(value)


def _size_in(config: Any) -> int | None:
    return getattr(config, "vocab_size", None)


def check_ids_are_rows(config: Any, rows: int) -> None:
    """Refuse a config by which an id means more than a row."""
    for name, use in USES_OF_VALUES.items():
        if getattr(config, name, None):
            raise TokError(f"the model {use}, by its {name}", BY_HAND)
    for name in PARTIAL_SIZES:
        if getattr(config, name, None) not in (None, rows):
            raise TokError(f"the model treats some ids apart, since its {name} is not {rows:,}", BY_HAND)


def new_sizes(config: Any, rows: int, new_rows: int) -> dict[str, Any]:
    """Return the new value of each setting that gives the number of rows."""
    return {name: new_rows for name, value in vars(config).items() if "vocab_size" in name and value == rows}


class _NoPieceError(Exception):
    """An old id has no piece in the new vocabulary."""


class Renumbering:
    """The step from a model's old ids and number of rows to its new ones."""

    def __init__(self, origin: OldIds, rows: int, new_rows: int) -> None:
        self.origin, self.rows, self.new_rows = origin, rows, new_rows
        kept = origin.old_ids[: origin.old_size]
        self.new_ids = {ids[0]: new for new, ids in enumerate(kept) if ids}  # by old id
        self.shortened: set[str] = set()  # the settings that have lost entries

    def changes(self, config: Any) -> dict[str, Any]:
        """Return the settings of one config that get another value."""
        settings = vars(config)
        new = new_sizes(config, self.rows, self.new_rows)
        for name, value in settings.items():
            if NEEDED_IDS.fullmatch(name):
                new[name] = self._needed(name, value)
            elif name == "forced_decoder_ids" and value:
                new[name] = [[position, self._needed(name, old)] for position, old in value]
            elif name in STEERING_IDS and value:
                new[name] = self._steering(name, value)
        return {name: value for name, value in new.items() if value != settings[name]}

    def _needed(self, name: str, value: Any) -> Any:
        try:
            return self._renumbered(value)
        except _NoPieceError as error:
            (old,) = error.args
            fate = "was pruned" if old < self.origin.old_size else f"is no piece of {self.origin.old_name}"
            raise TokError(
                f"the model's {name} names id {old}, which {fate}",
                "Set it to a special token's id or to None, in model.config and model.generation_config.",
            ) from None

    def _steering(self, name: str, value: Any) -> Any:
        """Return the entries whose pieces are all left, since the model can write no other, or None for none."""
        entries = []
        for entry in value.items() if isinstance(value, dict) else value:
            try:
                entries.append(self._renumbered(entry))
            except _NoPieceError:
                self.shortened.add(name)
        return type(value)(entries) or None

    def _renumbered(self, value: Any) -> Any:
        """Return the value with new ids. A number that has no row before or after, such as -1, stays."""
        if isinstance(value, dict):
            return {key: self._renumbered(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self._renumbered, value))
        if type(value) is not int or not 0 <= value < max(self.rows, self.new_rows):
            return value
        if value not in self.new_ids:
            raise _NoPieceError(value)
        return self.new_ids[value]
