"""Writing and reading a vocabulary's own folder: tokenizer.json and its side files, listed in a manifest.

The files have their usual names, so `transformers` loads the folder too.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import msgspec

from tok.base.sizes import some_of
from tok.storage.folders.files import File, Name, read_checked
from tok.storage.folders.folder import Folder
from tok.storage.folders.manifest import Manifest, Step
from tok.storage.places import Place
from tok.vocab.definition import Definition
from tok.vocab.files.chat_templates import is_template_file, templates_of, with_templates
from tok.vocab.files.old_ids import OLD_IDS
from tok.vocab.files.side_files import CONFIG, settings_of
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.foreign.tokenizer_classes import BERT_INPUTS, INPUT_NAMES, class_difference, gives_token_types
from tok.vocab.preloading import preloaded
from tok.vocab.roles import CONFIG_KEYS, ROLES, from_config

OWN_START = "add_bos_token"
GENERIC_CLASS = "PreTrainedTokenizerFast"  # it runs tokenizer.json as it is
RELEARN = "Delete that file, and run `tok vocab` again. To use a file that you edited, give --vocab that file itself."


class VocabManifest(Manifest):
    """The manifest of a folder that holds one vocabulary."""

    KIND = "vocab"
    size: int
    roles: dict[str, str]
    parse_special: bool
    recipe: dict[str, Any]
    files: list[File]

    def all_files(self) -> Iterator[File]:
        return iter(self.files)

    def side_file_names(self) -> list[str]:
        return [file.name for file in self.files if _is_side_file(file.name)]

    def as_step(self) -> Step:
        names = some_of([name for name, _ in self.recipe.get("inputs", ())], 2)
        return Step("vocab", self.content(), self.account, names, self.made_from)


class PerFieldManifest(Manifest):
    """The manifest of a folder that has a subfolder with a vocabulary for each field."""

    KIND = "vocabs"
    folders: dict[str, Name]  # by field

    def all_files(self) -> Iterator[File]:
        return iter(())

    def as_step(self) -> Step:
        return Step("vocab", self.content(), self.account, "", self.made_from)


def subfolder_name(field: str) -> str:
    """Return a field's name, escaped so that it is safe as the name of a folder."""
    return quote(field, safe="").replace(".", "%2E").replace("~", "%7E")


def save_vocab(definition: Definition, folder: Folder, recipe: dict[str, Any] | None = None) -> None:
    old = folder.claim(VocabManifest, force=False)
    folder.commit(write_vocab(definition, folder, recipe or {}, old), old, sweep=False)


def write_vocab(
    definition: Definition, folder: Folder, recipe: dict[str, Any], old: Manifest | None
) -> VocabManifest:
    """Write the vocabulary's files into a claimed folder, and return the manifest that will commit them."""
    definition = _with_templates_in_one_place(definition)
    config = msgspec.json.format(msgspec.json.encode(config_of(definition))) + b"\n"
    files = {"tokenizer.json": definition.file.source, CONFIG: config}
    files |= {name: data for name, data in sorted(definition.side_files.items()) if _is_copied(name)}
    if definition.file.spec.model.kind in ("WordPiece", "WordLevel"):
        files["vocab.txt"] = "".join(f"{piece}\n" for piece in definition.file.pieces).encode()
    if templates_of(definition.side_files, definition.shown):
        _clear_other_templates(folder, files, old)
    return VocabManifest(
        size=definition.file.size,
        roles={role: definition.roles[role] for role in ROLES if role in definition.roles},
        parse_special=definition.parse_special,
        recipe=recipe,
        files=folder.write_named(files, old),
    )


def _with_templates_in_one_place(definition: Definition) -> Definition:
    """Return the vocabulary with its templates as tok reads them, and without any that their files overrule."""
    files, shown = definition.side_files, definition.shown
    if not any(map(is_template_file, files)):
        return definition
    return replace(definition, side_files=with_templates(files, templates_of(files, shown), shown))


def _clear_other_templates(folder: Folder, files: dict[str, bytes], old: Manifest | None) -> None:
    """See to it that the commit leaves no other template, since `transformers` reads all that it finds."""
    listed = {*files, *(file.name for file in (old.all_files() if old else ()))}
    if others := sorted(filter(is_template_file, folder.names() - listed)):
        folder.delete_named(others, old)


def _is_side_file(name: str) -> bool:
    return name == CONFIG or _is_copied(name)


def _is_copied(name: str) -> bool:
    """Return whether a side file is written as it is. What the others say goes into the config."""
    return name == OLD_IDS or is_template_file(name)


def read_vocab(folder: Place, manifest: VocabManifest) -> Definition:
    files = {file.name: read_checked(folder, file, RELEARN) for file in manifest.files}
    source = files.get("tokenizer.json", b"")
    file = preloaded(folder / "tokenizer.json", str(folder))
    if file is None or file.source != source:
        file = TokenizerFile(source, str(folder))
    bare = Definition(
        file, manifest.roles, manifest.parse_special, hub_model=manifest.recipe.get("hub_model", "")
    )
    side_files = {name: data for name, data in files.items() if _is_side_file(name)}
    settings, implied = settings_of(side_files, str(folder)), config_of(bare)
    if INPUT_NAMES in implied:  # a folder need not list them
        settings.setdefault(INPUT_NAMES, implied[INPUT_NAMES])
    if list(side_files) == [CONFIG] and settings == implied:  # it says nothing that the rest does not
        return bare
    return replace(bare, side_files=side_files, own_start=bool(settings.get(OWN_START)))


def config_of(definition: Definition) -> dict[str, Any]:
    """Return a tokenizer_config.json with all that the side files said, and the roles that they did not name.

    It names the model's own class only if that is not known to split text otherwise than tok does.
    """
    settings = settings_of(definition.side_files, definition.shown)
    config = {"tokenizer_class": GENERIC_CLASS} | {key: _marked(value) for key, value in settings.items()}
    if gives_token_types(definition.file, settings) and not gives_token_types(definition.file, config):
        config[INPUT_NAMES] = BERT_INPUTS
    if difference := class_difference(definition.file, config):
        config = difference.settings_kept() | config | {"tokenizer_class": GENERIC_CLASS}
    named = from_config(config, definition.file)
    for role, keys in CONFIG_KEYS.items():
        if role in definition.roles and named.get(role) != definition.roles[role]:
            config |= dict.fromkeys(keys, definition.roles[role])
    config.pop(OWN_START, None)
    if definition.own_start:
        config[OWN_START] = True
    return config


def _marked(value: Any) -> Any:
    """Return a setting with its tokens marked as such. A config needs that, and special_tokens_map.json does not."""
    if isinstance(value, list):
        return list(map(_marked, value))
    return {"__type": "AddedToken"} | value if isinstance(value, dict) and "content" in value else value
