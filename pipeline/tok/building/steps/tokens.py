"""The steps that tokenize one source and pack it."""

import os
from collections.abc import Mapping
from typing import Any

from tok.base.errors import TokError, require
from tok.base.hashing import digest
from tok.base.progress import Reporter
from tok.building.file.sources import as_arguments
from tok.building.file.tables import Settings
from tok.building.steps.raw_files import doubts_of_files, note_hints
from tok.building.steps.step import Basis, BuildStep, Doubts
from tok.stages.clean.reopening import fields_of
from tok.stages.pack.options import PackOptions
from tok.stages.shard.options import ShardOptions
from tok.storage.places import Place, is_url, local_path
from tok.tokens.packed.manifest import PackedManifest
from tok.tokens.shards.manifest import ShardsManifest
from tok.vocab.options import RoleOptions, VocabOptions


class LoadedVocabs:
    """The vocabularies of one build. Each is loaded once, so its sources share one model and one commit on the hub."""

    def __init__(self) -> None:
        self._loaded: dict[str, Any] = {}

    def get(self, source: Any, options: Mapping[str, Any], reporter: Reporter) -> Any:
        """Return a Vocab, or a dict of them if `source` names one for each field."""
        from tok.vocab.finding import load_for_fields

        if isinstance(source, Mapping):
            return {field: self.get(one, options, reporter) for field, one in source.items()}
        how = {keyword: value for keyword, value in options.items() if keyword in VocabOptions.declared}
        key = digest(str(source), how)
        if key not in self._loaded:
            (self._loaded[key],) = load_for_fields(source, [""], VocabOptions(**how), reporter)
        return self._loaded[key]


class ShardStep(BuildStep):
    """It reads its source's cleaned corpus and then, unless it is given a vocabulary, the build's."""

    STAGE, OPTIONS, MANIFEST = "shard", ShardOptions, ShardsManifest

    def __init__(
        self, source: str, out: Place, key: str, settings: Settings, base: str, vocabs: LoadedVocabs
    ):
        super().__init__(source, out, key, settings, base)
        self._vocabs, self._arguments = vocabs, as_arguments(settings, base)

    def check(self) -> None:
        """Refuse conversations that the vocabulary which is still to be learned could not write."""
        _, *learned = self.above
        if not self.given.get("chat") or not learned or learned[0].manifest is not None:
            return
        from tok.stages.shard.encoding.template_choice import BUILT_IN

        vocab, template = learned[0].given, self.given.get("chat_template")
        if vocab.keys() & {"extend", "prune"}:
            return
        require(
            template,
            f"the source {self.source} has conversations, and a new vocabulary has no chat template",
            f'Add chat-template = "chatml", or a file, to [source.{self.source}.shard].',
        )
        special = [*vocab.get("reserved_tokens", ()), *(vocab.get(role) for role in RoleOptions.declared)]
        needed = BUILT_IN[template].markers if template in BUILT_IN else ()
        require(
            all(token in special for token in needed),
            f"the chat template of the source {self.source} needs special tokens that [vocab] does not reserve",
            f'Add reserved = "{" ".join(needed)}" to [vocab].',
        )

    def bases(self) -> dict[str, Basis]:
        if "vocab" not in self.given:
            return super().bases()
        return super().bases() | {"vocab": Basis(self._given_vocab(), "its vocabulary has changed")}

    def _given_vocab(self) -> str | None:
        """Return a digest of the vocabulary in a file or folder. One on the hub is not asked for until it is needed."""
        from tok.vocab.stored import StoredVocab

        given = self._arguments["vocab"]
        places = list(given.values()) if isinstance(given, Mapping) else [given]
        if not all(is_url(place) or os.path.exists(local_path(place)) for place in places):
            return None
        try:
            return digest(
                [StoredVocab.of(self._vocabs.get(one, self._arguments, Reporter())) for one in places]
            )
        except TokError:
            return None  # the stage says what is wrong, if it has to run

    def doubts(self, reporter: Reporter, may_write: bool) -> Doubts:
        return doubts_of_files(self, {}, reporter, may_write) if "chat_template" in self.given else Doubts()

    def run(self, keywords: dict[str, Any]) -> None:
        from tok.stages.shard.command import shard

        cleaned, *learned = self.above
        arguments = fields_of(cleaned.manifest) | self._arguments | keywords
        source = learned[0].folder if learned else arguments["vocab"]
        arguments["vocab"] = self._vocabs.get(source, arguments, Reporter(keywords["progress"]))
        shard(cleaned.folder, out=self.folder, **arguments)
        if "chat_template" in self.given:
            note_hints(self, {})


class PackStep(BuildStep):
    STAGE, OPTIONS, MANIFEST = "pack", PackOptions, PackedManifest
    IS_PRECIOUS = True

    def run(self, keywords: dict[str, Any]) -> None:
        from tok.stages.pack.command import pack

        (shards,) = self.above
        pack(shards.folder, out=self.folder, **self.given | keywords)
