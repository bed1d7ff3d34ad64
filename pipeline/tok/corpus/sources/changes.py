"""Noticing that an input has changed since it was found.

A source has a hint, made of its size and its times or version. Comparing that with a new one reads none of its bytes.
"""

from collections.abc import Iterable

from tok.corpus.sources.source import Source, current_hint, files_of


def check_unchanged(sources: Iterable[Source]) -> None:
    """Raise if a file's size, time or version is no longer what it was. An archive is looked at once."""
    files = [file for file in files_of(sources) if file.size is not None]
    archives = dict.fromkeys([file.archive for file in files if file.member])
    stored = [*filter(None, archives), *[file for file in files if not file.member]]
    for file in stored:
        if file.url is None and current_hint(file.path) != file.hint:
            raise file.changed()
    if remote := [file for file in stored if file.url is not None]:
        from tok.corpus.sources.remote import current_hints

        for file, hint in zip(remote, current_hints(remote), strict=True):
            if hint != file.hint:
                raise file.changed()
