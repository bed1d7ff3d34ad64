"""What extending and pruning share: counting words as the old vocabulary splits them, and handing its settings on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, ClassVar, Literal

import msgspec

from tok import _native
from tok.base.errors import TokError
from tok.vocab.definition import Definition
from tok.vocab.engines.table import assembled
from tok.vocab.files.chat_templates import is_template_file
from tok.vocab.files.old_ids import OLD_IDS, OldIds
from tok.vocab.files.side_files import CONFIG, LISTED_TOKENS
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.foreign.locating import with_presumed_settings
from tok.vocab.learn.counter import WordCounter
from tok.vocab.learn.learner import Learner
from tok.vocab.learn.options import LearnerOptions
from tok.vocab.vocabulary import Vocab, definition_of, lacking_part, vocab_of

CURVE_STEPS = 6
UNNAMED = "the old vocabulary"  # in the place of a name, for one that came from memory


class Adapter(Learner):
    """A learner that starts from an old vocabulary."""

    CHANGE: ClassVar[Literal["extend", "prune"]]
    old: Vocab

    def __init__(self, options: LearnerOptions, old: Vocab) -> None:
        self.options, self.old = options, old
        # A Vocab that is sent to another process forgets where it came from.
        self._name = self.definition.hub_model or PurePosixPath(self.definition.origin).name or UNNAMED
        self.shown = self.definition.hub_model.partition("@")[0] or self.definition.shown
        if lacking := lacking_part(old):
            raise TokError(
                f"--{self.CHANGE}: tok cannot split text as {self.shown} does, since its core lacks {lacking}",
                "Take a vocabulary that runs on the native engine.",
            )
        self._settings = with_presumed_settings(self.definition)
        self.counter()  # it builds the model, which the workers then share

    @property
    def definition(self) -> Definition:
        return definition_of(self.old)

    @property
    def file(self) -> TokenizerFile:
        return self.definition.file

    def recipe(self) -> dict[str, Any]:
        return {
            self.CHANGE: self._name,
            "old_checksum": self.file.pieces_checksum,
            "memory_bytes": self.options.memory_bytes,
        }

    def counter(self) -> WordCounter:
        assembly = assembled(replace(self.definition, parse_special=True))
        splitter = assembly.build()[0]
        if self.CHANGE == "extend" and isinstance(splitter, _native.JunctionSplitter):
            splitter = splitter.keeping_words()  # new pieces may join what no old one does
        model = self.file.spec.model
        counter = (
            _native.Counter(splitter, model.longest_word)
            if model.is_wordpiece
            else _native.ChunkCounter(splitter)
        )
        added = self.file.added.values()
        return WordCounter(
            counter, self.options.reserved_tokens, added, assembly.normalizing, assembly.pre_splitting
        )

    def adapted(self, file: TokenizerFile, old_ids: list[list[int]]) -> Vocab:
        """Return the vocabulary of the new file, with the old one's roles, settings and chat templates."""
        old = self.definition
        side_files = {name: data for name, data in old.side_files.items() if is_template_file(name)}
        if self._settings:
            side_files[CONFIG] = msgspec.json.encode(_renumbered(self._settings, file))
        side_files[OLD_IDS] = OldIds(
            self.CHANGE, self._name, self.file.pieces_checksum, len(self.old), old_ids
        ).encoded()
        return vocab_of(Definition(file, old.roles, old.parse_special, old.own_start, side_files))


def halvings(most: int) -> Sequence[int]:
    """Return the numbers of pieces for a curve, in rising order: `most`, half of that, a quarter and so on."""
    return sorted({most >> step for step in range(CURVE_STEPS)} - {0})


def _renumbered(settings: Mapping[str, Any], file: TokenizerFile) -> dict[str, Any]:
    """Return a config's settings, with the file's ids wherever they have any."""
    listed = {}
    for token in sorted(file.added.values(), key=lambda token: token.id):
        flags = msgspec.structs.asdict(token)
        listed[str(flags.pop("id"))] = flags
    numbers = {LISTED_TOKENS: listed, "vocab_size": file.size}
    return {key: numbers.get(key, value) for key, value in settings.items()}
