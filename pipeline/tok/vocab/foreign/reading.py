"""Reading a vocabulary that another tool wrote: its main file and side files come in, and a `Definition` goes out.

Each format is turned into a tokenizer.json here, so the rest of tok knows no other.
"""

from pathlib import Path
from typing import Any

from tok.base.progress import Reporter
from tok.vocab.definition import Definition
from tok.vocab.files.chat_templates import named_files_in
from tok.vocab.files.side_files import MAIN_FILES, MERGES, MODEL_CONFIG, SIDE_FILES, object_in, settings_of
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.foreign.amending import with_side_files
from tok.vocab.foreign.merges_txt import read_with_merges
from tok.vocab.foreign.second_format import in_first_format
from tok.vocab.foreign.vocab_txt import read_vocab_txt
from tok.vocab.options import VocabOptions
from tok.vocab.preloading import preloaded
from tok.vocab.roles import from_config, infer_roles


def read_foreign(path: Path, options: VocabOptions, reporter: Reporter) -> Definition:
    if path.name == MERGES:
        path = path.with_name("vocab.json")
    side_files = _beside(path, (*SIDE_FILES, *named_files_in(path.parent)))
    settings = settings_of(side_files, str(path.parent))

    if path.suffix.lower() != ".json":
        file, roles = read_vocab_txt(path, _with_model_config(settings, path), options, reporter)
        if not options.pretokenized:
            file = with_side_files(file, side_files, settings, settled=True)
            named = from_config(settings, file)  # now with the tokens that were added
            roles |= {role: named[role] for role in ("pad", "eos", "mask") if role in named}
        return Definition(file, roles, side_files=side_files)

    if path.name == "vocab.json" and path.with_name(MERGES).is_file():
        file = read_with_merges(path, _with_model_config(settings, path), reporter)
    else:
        file = in_first_format(preloaded(path, str(path)) or TokenizerFile(path.read_bytes(), str(path)))
    file = with_side_files(file, side_files, settings)
    return Definition(file, infer_roles(file, settings), side_files=side_files)


def _beside(path: Path, names: tuple[str, ...]) -> dict[str, bytes]:
    """Return those of the named files that lie beside the main file. One with an unusual name is taken by itself."""
    if path.name not in MAIN_FILES:
        return {}
    return {name: (path.parent / name).read_bytes() for name in names if (path.parent / name).is_file()}


def _with_model_config(settings: dict[str, Any], path: Path) -> dict[str, Any]:
    """Return the settings with the kind of tokenizer, which may be named only in the model's config.json."""
    model = object_in(_beside(path, (MODEL_CONFIG,)), MODEL_CONFIG, str(path.parent))
    return {key: model[key] for key in ("tokenizer_class", "model_type") if model.get(key)} | settings
