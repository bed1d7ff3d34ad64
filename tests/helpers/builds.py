"""Small projects for `tok build`, and what a build did."""

from pathlib import Path

import tok
from helpers.support import jsonl, stories, write

TEXTS = list(dict.fromkeys(stories(1500)))
COMMON = '[vocab]\nmodel = "bpe"\nsize = 400\n[pack]\nseq-len = 32\n'


def project(*names, more="", folder=".", common=COMMON):
    """Write a file with these sources. Each has 200 documents, of which the first 20 end the source before it."""
    for name in names:
        first = 180 * "abcdef".index(name)
        if not Path(folder, f"{name}.jsonl").exists():
            write(f"{folder}/{name}.jsonl", jsonl(TEXTS[first : first + 200]))
    sources = "".join(f'[source.{name}]\ninput = "{name}.jsonl"\n' for name in names)
    return write(f"{folder}/tok.toml", sources + common + more)


def edit(old, new, path="tok.toml"):
    text = Path(path).read_text()
    assert old in text
    write(path, text.replace(old, new, 1))


def ran(result):
    return [f"{step.source}/{step.stage}" if step.source else step.stage for step in result.steps if step.ran]


def built(*arguments, **options):
    return ran(tok.build(*arguments, **options))


def step_of(result, source, stage):
    (step,) = (step for step in result.steps if (step.source, step.stage) == (source, stage))
    return step


def data_in(folder="tok-out"):
    """Every file but the notes, by its path."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and ".tok" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def times_in(folder="."):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*")}


def texts_of(source, out="tok-out", split=""):
    shards = tok.open(f"{out}/sources/{source}/shards{split}")
    return [shards.vocab.decode(ids) for ids in shards]
