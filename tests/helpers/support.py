"""What the tests share."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

from helpers.forked import can_fork, run_forked

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "sample_data"
TOK = [sys.executable, "-m", "tok_cli"]


def use_core_from_environment():
    """TOK_TEST_CORE names a folder with another build of the core, such as one with sanitizers."""
    if folder := os.environ.get("TOK_TEST_CORE"):
        import tok

        (path,) = (ROOT / folder / "tok").glob("_native*.so")
        spec = importlib.util.spec_from_file_location("tok._native", path)
        tok._native = sys.modules["tok._native"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(tok._native)


def run(*arguments, status=0, input=None, true_start=False, **options):
    """The real command, in a process of its own. Its output is text.

    That process is a fork with the imports done, unless `true_start` or an option of `subprocess.run` is given.
    """
    arguments = list(map(str, arguments))
    input = input.encode() if isinstance(input, str) else input
    if true_start or options or not can_fork():
        stdin = {"stdin": subprocess.DEVNULL} if input is None else {"input": input}
        done = subprocess.run([*TOK, *arguments], capture_output=True, timeout=300, **stdin | options)
    else:
        done = run_forked(arguments, input, timeout=300)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def shell(line, status=0):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", line],
        capture_output=True,
        text=True,
        env=environment,
        stdin=subprocess.DEVNULL,
        timeout=600,
    )
    assert done.returncode == status, done.stderr
    return done


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def jsonl(records):
    return "".join(json.dumps({"text": r} if isinstance(r, str) else r) + "\n" for r in records)


def stories(count=None, split="train"):
    lines = (SAMPLE / "stories" / f"{split}.jsonl").read_text().splitlines()[:count]
    return [json.loads(line)["text"] for line in lines]


def read(*inputs, split="all", workers=2, **options):
    """The documents that tok reads: strings, or tuples for several fields."""
    from tok.corpus.sources.discovery import Paths
    from tok.reports.options import CatOptions
    from tok.reports.streams.cat import cat

    blocks = cat(CatOptions(Paths(inputs), split=split, workers=workers, **options))
    rows = [tuple(json.loads(line).values()) for line in b"".join(blocks).splitlines()]
    return [row[0] if len(row) == 1 else row for row in rows]


def contents(folder):
    """All that "same input, same bytes" covers."""
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def ids_in(folder, field=None):
    import tok

    return [ids.tolist() for ids in tok.open(folder, field)]


def oracle(source, texts, parse_special=False):
    """The ids of `tokenizers` 0.23, from the bytes of a tokenizer.json."""
    import tokenizers

    assert tokenizers.__version__.startswith("0.23.")
    tokenizer = tokenizers.Tokenizer.from_str(source.decode())
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = not parse_special
    return [encoding.ids for encoding in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]


def use_blocks_of(monkeypatch, size):
    """Small blocks put their boundaries everywhere."""
    names = (
        "records",
        "reading.reader",
        "formats.lines",
        "formats.linewise",
        "formats.paired",
        "formats.tabular.rows",
    )
    modules = [importlib.import_module(f"tok.corpus.{name}") for name in names]  # all, before any is patched
    for module in modules:
        monkeypatch.setattr(module, "BLOCK_BYTES", size)
    monkeypatch.setattr("tok.corpus.formats.lines.SLACK_BYTES", 8)


def wordpiece(pieces, normalizer=None, max_word_length=100):
    from tok.vocab.files.tokenizer_json import NormalizerSettings, wordpiece_json
    from tok.vocab.vocabulary import Vocab

    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    ids = {piece: index for index, piece in enumerate(dict.fromkeys([*special, *pieces]))}
    roles = dict(zip(("pad", "unk", "bos", "eos", "mask"), special, strict=True))
    return Vocab(
        wordpiece_json(ids, special, roles, normalizer or NormalizerSettings(True, True), max_word_length),
        roles,
    )


def numbered_shards(lengths, out="shards", pieces=70, **options):
    """Shards whose documents have these lengths; returns each one's ids."""
    import tok

    words = [f"w{n}" for n in range(pieces)]
    texts = [
        " ".join(words[-(7 * d + i) % pieces] for i in range(length)) for d, length in enumerate(lengths)
    ]
    tok.shard(write(f"{out}.jsonl", jsonl(texts)), wordpiece(words), out=out, **options)
    return ids_in(out)
