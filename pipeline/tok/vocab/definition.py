"""What a vocabulary is made of: its tokenizer.json, its roles, and the files that stand beside it.

This is the value behind a `Vocab`. It never changes; `dataclasses.replace` makes another.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.roles import ROLES, with_given


@dataclass(frozen=True)
class Definition:
    """All that makes up one vocabulary. Where it came from does not count when two are compared."""

    file: TokenizerFile
    roles: dict[str, str]
    parse_special: bool = False
    own_start: bool = False  # documents get the start token, though the file's post-processor adds none
    side_files: Mapping[str, bytes] = field(default_factory=dict)  # by name, such as the chat template
    origin: str = field(default="", compare=False)  # the folder or file that it was loaded from
    hub_model: str = field(default="", compare=False)  # owner/name@commit, if it came from the hub

    @property
    def shown(self) -> str:
        """Return the name that messages call it by."""
        return self.file.shown

    def role_ids(self) -> dict[str, int]:
        """Return the special tokens' ids by role. Where there is no pad token, the end token pads."""
        roles = dict(self.roles)
        if "eos" in roles:
            roles.setdefault("pad", roles["eos"])
        return {role: self.file.id_of(roles[role]) for role in ROLES if role in roles}

    def with_roles(self, given: Mapping[str, str]) -> "Definition":
        """Return a copy in which the pieces that the user named have these roles. Each piece must exist."""
        roles = with_given(self.roles, given, self.file, self.shown)
        adds_start = "bos" in given and "bos" not in self.file.framing
        return replace(self, roles=roles, own_start=self.own_start or adds_start)

    @property
    def hidden_ids(self) -> list[int]:
        """Return the special ids to hide from a Unigram model, which has them as pieces and would find them in
        text.
        """
        if self.parse_special or self.file.spec.model.kind != "Unigram":
            return []
        return [token.id for token in self.file.specials if token.id < len(self.file.model_pieces)]
