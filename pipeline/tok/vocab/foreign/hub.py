"""Fetching one file of a model from the Hugging Face hub, by `owner/name` or `owner/name@revision`.

Most models lack some of the files that tok asks for, so an absent file is told apart from a failure to fetch it.
"""

import re
from pathlib import Path

from tok.base.errors import TokError
from tok.vocab.files.side_files import MAIN_FILES

HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?(@[\w./-]+)?")
LOG_IN = "log in with `hf auth login` or set HF_TOKEN"
CHECK_NAME = f"Check its spelling, and that this machine can reach the hub. For a private model, {LOG_IN}."


def pinned_name(name: str, file: Path) -> str:
    """Return `owner/name@commit` for a file in the hub's cache, whose folder is named for the commit."""
    return f"{name.partition('@')[0]}@{file.parent.name}"


def fetch(name: str, file: str) -> Path | str:
    """Return the file's path in the hub's cache, or the reason if the model lacks it. Any other failure is an
    error.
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
