"""From a path or a hub model's name to the local file that holds the pieces, with its side files beside it.

A name, `owner/name` or `owner/name@revision`, goes to the Hugging Face hub only if no such path exists. Formats that
tok cannot read get an error that says how to convert them.
"""

import contextlib
import re
from pathlib import Path
from typing import Any

from tok.base.errors import TokError
from tok.vocab.definition import Definition
from tok.vocab.files.side_files import MAIN_FILES, MODEL_CONFIG, object_in, settings_of
from tok.vocab.foreign.tokenizer_classes import PRESUMED_BY_TYPE
from tok.vocab.hub import fetch
from tok.vocab.hub_names import UNCONVERTED_SUFFIXES, downloaded, is_model_name

WHAT_TO_GIVE = (
    "Run `tok vocab` first, or give --vocab a vocabulary or shards folder, "
    "a tokenizer.json, a vocab.txt or a hub model's name."
)


def locate(path: Path, name: str) -> tuple[Path, str]:
    """Return the main file, and `owner/name@commit` if it came from the hub, or else an empty string."""
    if path.exists():
        return _main_file(path, name), ""
    if not is_model_name(name):
        raise TokError(f"{name}: no such vocabulary", WHAT_TO_GIVE)
    file, pinned = downloaded(name)
    if _is_unconverted(file):
        raise _needs_converting(file, f"the {file.name} of {name}")
    return file, pinned


def model_type_of(origin: str, hub_model: str) -> object:
    """Return the model_type in the config.json of a model's folder or of a hub model, or None if none can be had."""
    with contextlib.suppress(TokError, OSError):
        folder = Path(origin) if Path(origin).is_dir() else Path(origin).parent
        config = fetch(hub_model, MODEL_CONFIG) if hub_model else folder / MODEL_CONFIG
        if isinstance(config, Path) and origin:
            return object_in({MODEL_CONFIG: config.read_bytes()}, MODEL_CONFIG, origin).get("model_type")
    return None


def with_presumed_settings(definition: Definition) -> dict[str, Any]:
    """Return what the side files say, and what `AutoTokenizer` presumes if they name no class."""
    settings = settings_of(definition.side_files, definition.shown)
    if "tokenizer_class" in settings:
        return settings
    presumed = PRESUMED_BY_TYPE.get(str(model_type_of(definition.origin, definition.hub_model)), {})
    return {key: piece for key, piece in presumed.items() if piece in definition.file.added} | settings


def _main_file(path: Path, name: str) -> Path:
    if not path.is_dir():
        if _is_unconverted(path):
            raise _needs_converting(path, name)
        return path
    for file in MAIN_FILES:
        if (path / file).is_file():
            return path / file
    if other := min(filter(_is_unconverted, path.iterdir()), default=None):
        raise _needs_converting(other, str(other))
    raise TokError(f"{name} holds no tokenizer.json, vocab.txt, or vocab.json with merges.txt", WHAT_TO_GIVE)


def _is_unconverted(file: Path) -> bool:
    has_suffix = any(suffix.lower() in UNCONVERTED_SUFFIXES for suffix in file.suffixes)
    return has_suffix or file.name.startswith("tekken")


def _needs_converting(file: Path, shown: str) -> TokError:
    with file.open("rb") as opened:
        is_ranks = re.match(rb"[A-Za-z0-9+/=]+ \d+\r?\n", opened.read(200))
    if is_ranks:
        return TokError(
            f"{shown} is a tiktoken file of ranks, which has neither the splitting pattern nor the special tokens",
            "Convert it with `transformers.convert_slow_tokenizer.TikTokenConverter(vocab_file=FILE, pattern=PATTERN, "
            'extra_special_tokens=[...]).converted().save("tokenizer.json")`, and give --vocab that file.',
        )
    return TokError(
        f"{shown} is {'a Tekken file' if file.suffix == '.json' else 'a SentencePiece model'}, not a tokenizer.json",
        'Convert it with `transformers.AutoTokenizer.from_pretrained(MODEL).save_pretrained("vocab")`, where MODEL '
        "is the model's name or its folder with config.json, and give --vocab that folder.",
    )
