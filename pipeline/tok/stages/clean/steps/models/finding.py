"""What the user calls a fastText model goes in, and a file on this machine comes out.

A model is a path, `owner/name` on the model hub, or `hf://owner/name/FILE`. Either of the last two may have `@revision`
after the name. Whatever looks like a path is taken for one, so a slip in it never starts a download.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from tok.base.errors import TokError, require
from tok.base.progress import Reporter
from tok.base.sizes import some_of
from tok.storage.places import absolute_path, is_url, local_path
from tok.vocab.hub import CHECK_NAME, fetch

HUB = "hf://"
ON_THE_HUB = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*(@[\w.-]+)?)(/(?P<file>.+))?")
SUFFIXES = (".bin", ".ftz")
USUAL_FILE = "model.bin"
OF_TRANSFORMERS = ("pytorch_model", "training_args")  # these end in .bin too
WAYS_TO_NAME = f"Give a .bin or .ftz file on this machine, or a model on the hub as {HUB}owner/name."


class FoundModel(NamedTuple):
    path: str
    exact_name: str  # by which another machine finds the same file: the path, or the hub's commit and file

    @property
    def is_local(self) -> bool:
        return self.path == self.exact_name


def find_model(name: str, reporter: Reporter) -> FoundModel:
    """Return the model's file, after a download if it is on the hub and not yet in the hub's cache."""
    on_the_hub = ON_THE_HUB.fullmatch(name.removeprefix(HUB))
    if on_the_hub and (name.startswith(HUB) or not _looks_like_a_path(name)):
        reporter.note(f"Getting {name} from the model hub")
        return _download(on_the_hub["repository"], on_the_hub["file"])
    require(not is_url(name), f"--classify cannot read a model from {name}", WAYS_TO_NAME)
    path = absolute_path(local_path(name))
    if not os.path.isfile(path):
        problem = "is a folder" if os.path.isdir(path) else "does not exist"
        raise TokError(f"the model {name} {problem}", WAYS_TO_NAME)
    return FoundModel(path, path)


def _looks_like_a_path(name: str) -> bool:
    folder, _, rest = name.partition("/")
    return "/" in rest or name.lower().endswith(SUFFIXES) or os.path.isdir(folder)


def _download(repository: str, file: str | None) -> FoundModel:
    file = file or _main_file(repository)
    path = fetch(repository, file)
    if not isinstance(path, Path):
        raise TokError(f"the model hub gave no {file} of {repository}: {path}", CHECK_NAME)
    commit = path.parents[file.count("/")].name  # the cache names a folder for its commit
    return FoundModel(str(path), f"{HUB}{repository.partition('@')[0]}@{commit}/{file}")


def _main_file(repository: str) -> str:
    """Return the repository's model.bin, or else its only model."""
    import huggingface_hub as hub

    name, _, revision = repository.partition("@")
    try:
        files = hub.list_repo_files(name, revision=revision or None)
    except Exception:  # The cache may have this file. If not, fetching it tells what is wrong.
        return USUAL_FILE
    models = [file for file in files if file.endswith(SUFFIXES) and not file.startswith(OF_TRANSFORMERS)]
    if USUAL_FILE in models:
        return USUAL_FILE
    if not models:
        raise TokError(
            f"{repository} on the model hub has no fastText model",
            "Name one that has. To run a model of another kind, call it from a function of --apply.",
        )
    require(
        len(models) == 1,
        f"{repository} on the model hub has several models: {some_of(models, 10)}",
        f"Name one, as in {HUB}{repository}/{models[0]}",
    )
    return models[0]
