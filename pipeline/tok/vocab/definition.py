"""What a vocabulary is made of: its tokenizer.json, its roles, and the files that stand beside it.

This is the value behind a `Vocab`. It never changes; `dataclasses.replace` makes another.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.roles import ROLES, with_given


@dataclass(frozen=True)
class Definition:
    file: TokenizerFile
    roles: dict[str, str]
    parse_special: bool = False
    own_start: bool = False  # documents get the start token, though the file's post-processor adds none
    side_files: Mapping[str, bytes] = field(default_factory=dict)  # by name, such as the chat template
    origin: str = field(default="", compare=False)  # the folder or file that it was loaded from
    hub_model: str = field(default="", compare=False)  # owner/name@commit, if it came from the hub

    @property
    def shown(self) -> str:
        """What messages call it."""
        return self.file.shown

    def role_ids(self) -> dict[str, int]:
        """Where there is no pad token, the end token pads."""
        roles = dict(self.roles)
        if "eos" in roles:
            roles.setdefault("pad", roles["eos"])
        return {role: self.file.id_of(roles[role]) for role in ROLES if role in roles}

    def with_roles(self, given: Mapping[str, str]) -> "Definition":
        """With the pieces that the user named, each of which must exist."""
        return replace(
            self,
            roles=with_given(self.roles, given, self.file, self.shown),
            own_start=self.own_start or ("bos" in given and "bos" not in self.file.framing),
        )

    @property
    def hidden_ids(self) -> list[int]:
        """The special tokens that a Unigram model has as pieces, and so would find in plain text."""
        if self.parse_special or self.file.spec.model.kind != "Unigram":
            return []
        return [token.id for token in self.file.specials if token.id < len(self.file.model_pieces)]
