"""From a path or a hub model's name to the local file that holds the pieces, with its side files beside it.

A name, `owner/name` or `owner/name@revision`, goes to the Hugging Face hub only if no such path exists. Formats that
tok cannot read get an error that says how to convert them.
"""

import contextlib
import re
from pathlib import Path

from tok.base.errors import TokError
from tok.base.threads import ThreadPool
from tok.storage.store import TEMPLATES
from tok.vocab.files.chat_templates import NAMED_FILE, template_file
from tok.vocab.files.side_files import MAIN_FILES, SIDE_FILES, object_in

MERGES = "merges.txt"
MODEL_CONFIG = "config.json"
TOOLS_TEMPLATE = template_file("tool_use")
REFUSED = (400, 401, 403, 404)  # how a mirror answers for a path that it does not serve
WHAT_TO_GIVE = (
    "Run `tok vocab` first, or give --vocab a vocabulary or shards folder, "
    "a tokenizer.json, a vocab.txt or a hub model's name."
)
HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?(@[\w./-]+)?")
LOG_IN = "log in with `hf auth login` or set HF_TOKEN"
CHECK_NAME = f"Check its spelling, and that this machine can reach the hub. For a private model, {LOG_IN}."
UNCONVERTED_SUFFIXES = (".model", ".spm", ".tiktoken")
UNCONVERTED_FILES = ("tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "tekken.json")


def locate(path: Path, name: str) -> tuple[Path, str]:
    """Return the main file, and `owner/name@commit` if it came from the hub, or else an empty string."""
    if path.exists():
        return _main_file(path, name), ""
    is_local = path.suffix.lower() in (".json", ".txt", *UNCONVERTED_SUFFIXES) or name.startswith("tok-out")
    if is_local or not HUB_NAME.fullmatch(name):
        raise TokError(f"{name}: no such vocabulary", WHAT_TO_GIVE)
    file = _download(name)
    pinned = f"{name.partition('@')[0]}@{file.parent.name}"  # the cache names a folder for its commit
    if (file.parent / TOOLS_TEMPLATE).is_file():
        for template in _listed_templates(pinned):
            _fetch(pinned, template)
    return file, pinned


def model_type_of(origin: str, hub_model: str) -> object:
    """Return the model_type in the config.json of a model's folder or of a hub model, or None if none can be had."""
    with contextlib.suppress(TokError, OSError):
        folder = Path(origin) if Path(origin).is_dir() else Path(origin).parent
        config = _fetch(hub_model, MODEL_CONFIG) if hub_model else folder / MODEL_CONFIG
        if isinstance(config, Path) and origin:
            return object_in({MODEL_CONFIG: config.read_bytes()}, MODEL_CONFIG, origin).get("model_type")
    return None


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


def _download(name: str) -> Path:
    """Fetch a hub model's main file and side files, and return the main file's path."""
    files = MAIN_FILES[0], *SIDE_FILES, TOOLS_TEMPLATE
    with ThreadPool(len(files), "tok-hub") as pool:
        calls = [pool.submit(_fetch, name, file) for file in files]
        found, *sides = [call.result() for call in calls]
    if isinstance(found, Path):
        return _of_one_revision(name, found, sides)
    for file in MAIN_FILES[1:]:
        if isinstance(other := _fetch(name, file), Path):
            sides.append(_fetch(name, MODEL_CONFIG))
            if file == "vocab.json":
                sides.append(_fetch(name, MERGES))
            return _of_one_revision(name, other, sides)
    for file in UNCONVERTED_FILES:
        if isinstance(other := _fetch(name, file), Path):
            raise _needs_converting(other, f"the {file} of {name}")
    raise TokError(
        f"{name} is no path here, and the model hub gave no vocabulary of that name: {found}",
        CHECK_NAME,
    )


def _listed_templates(name: str) -> list[str]:
    """Return the files of a hub model's named templates, or none if the hub gives no list.

    Only `tool_use` decides any ids, and it is asked for by name. So the list, which takes another request, is
    fetched only for the few models that have that one, and only so that their other templates are kept too.
    """
    import huggingface_hub as hub

    model, _, revision = name.partition("@")
    try:
        paths = [entry.path for entry in hub.list_repo_tree(model, TEMPLATES, revision=revision)]
    except Exception:  # offline, or a mirror that serves only files
        return []
    return list(filter(NAMED_FILE.fullmatch, paths))


def _of_one_revision(name: str, main: Path, sides: list[Path | str]) -> Path:
    """Return the main file, unless a side file lies in another revision's folder, where it would go unread."""
    if any(isinstance(side, Path) and main.parent not in side.parents for side in sides):
        raise TokError(f"{name} changed on the model hub while it was fetched", "Run the same command again.")
    return main


def _fetch(name: str, file: str) -> Path | str:
    """Return the file's path in the hub's cache, or the reason if the model lacks it.

    Most models lack some of the files that tok asks for. Any other failure is an error.
    """
    import huggingface_hub as hub

    model, _, revision = name.partition("@")
    try:
        return Path(hub.hf_hub_download(model, file, revision=revision or None))
    except hub.errors.GatedRepoError as error:
        raise TokError(
            f"{model} is a gated model, and the hub has refused access to it",
            f"Accept its terms on its page of the hub, and then {LOG_IN}.",
        ) from error
    except hub.errors.RevisionNotFoundError as error:
        raise TokError(
            f"{model} has no revision {revision or 'main'!r} on the model hub",
            "After the @, give a branch, a tag or a commit.",
        ) from error
    except Exception as error:  # the hub's client has many classes for "no"
        reason = str(error).strip().partition("\n")[0]
        answer = getattr(error.__cause__, "response", None)
        status = getattr(getattr(error, "response", answer), "status_code", None)
        if NAMED_FILE.fullmatch(file) and status in REFUSED:
            return reason
        unreachable = isinstance(error, hub.errors.LocalEntryNotFoundError) and answer is None
        is_missing = isinstance(error, hub.errors.EntryNotFoundError) and (
            answer is None or answer.status_code in (403, 404)
        )
        # Offline, the cache is all there is. A model that it lacks fails at once, not after trying every file.
        cached = (hub.try_to_load_from_cache(model, main, revision=revision or None) for main in MAIN_FILES)
        if is_missing and (not unreachable or any(isinstance(path, str) for path in cached)):
            return reason
        raise TokError(
            f"{name} is no path here, and the model hub did not give it: {reason}", CHECK_NAME
        ) from error
