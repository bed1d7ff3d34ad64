"""The names under which a manifest counts what each excluded file took.

They must tell gsm8k/test.jsonl from mmlu/test.jsonl, and yet hold no more of a path than that takes.
"""

from collections import Counter
from collections.abc import Sequence

from tok.corpus.sources.source import Source, printable


def short_names(sources: Sequence[Source]) -> dict[Source, str]:
    """Return each file's path within its input, with as many of the folders above as it needs to differ."""
    paths = {source: _path_of(source) for source in sources}
    depths = {path: source.path_field.count("/") + 1 for source, path in paths.items()}
    while True:
        names = {path: "/".join(path[-depth:]) for path, depth in depths.items()}
        uses = Counter(names.values())
        clashing = [path for path, name in names.items() if uses[name] > 1 and depths[path] < len(path)]
        if not clashing:
            return {source: names[path] for source, path in paths.items()}
        for path in clashing:
            depths[path] += 1


def _path_of(source: Source) -> tuple[str, ...]:
    path = f"{source.path}/{source.member}" if source.size is not None else source.name
    return tuple(filter(None, printable(path).split("/")))
