"""One document of 200 MB, for memory; and runs with no boundary in them, whose time should be linear."""

import json
import random
import time
from pathlib import Path

import tok
from benchmarks.harness import UNCASED, WORK, Results, corpus, run, tok_command, tokenizer
from benchmarks.vocabularies import vocabulary
from tok._native import Texts
from tok.vocab.vocabulary import encode_block

DOCUMENT_BYTES = 200_000_000


def one_document() -> Path:
    path = WORK / "corpora" / "one-document.jsonl"
    if not path.exists():
        lines = corpus("prose").read_bytes().splitlines()
        text = "\n".join(json.loads(line)["text"] for line in lines).encode()
        path.write_text(
            json.dumps({"text": (text * 3)[:DOCUMENT_BYTES].decode(errors="ignore")}, ensure_ascii=False)
        )
    return path


def runs_of(size_bytes: int) -> dict[str, str]:
    rng = random.Random(0)
    lines = corpus("languages").read_text()[-8_000_000:]
    chinese = [c for c in lines if "\u4e00" <= c <= "\u9fff"]
    return {
        "one letter": "a" * size_bytes,
        "digits": "".join(rng.choices("0123456789", k=size_bytes)),
        "spaces": " " * size_bytes,
        "Chinese": "".join(chinese * (size_bytes // len(chinese) + 1))[: size_bytes // 3],
    }


def seconds_for(vocab: tok.Vocab, text: str) -> float:
    texts, times = Texts.from_strings([text]), []
    for _ in range(2):
        started = time.perf_counter()
        encode_block(vocab, texts)
        times.append(time.perf_counter() - started)
    return min(times)


def measure(results: Results) -> None:
    files = {"WordPiece": tokenizer(UNCASED)} | {
        name: vocabulary(name) for name in ("GPT-2", "SmolLM3", "Mistral", "T5")
    }
    small, large = runs_of(10**6), runs_of(10**7)
    header = ["vocabulary", "200 MB: bytes of memory for each", *(f"{kind}: 1, 10 MB (s)" for kind in small)]
    table, growth = results.tables.setdefault("Long documents", [header]), []
    for name, file in files.items():
        command = tok_command("shard", one_document(), "--vocab", file, "--max-document-size", "1GB")
        per_byte, vocab = run(command).peak_memory / DOCUMENT_BYTES, tok.load_vocab(file)
        if name in ("WordPiece", "GPT-2"):
            results.target(
                f"memory for each byte of a 200 MB document, {name}", per_byte, 4, None, "", lower=True
            )
        pairs = [(seconds_for(vocab, small[kind]), seconds_for(vocab, large[kind])) for kind in small]
        growth += [longer / shorter for shorter, longer in pairs if longer > 0.2]
        table.append(
            [name, f"{per_byte:.1f}", *(f"{shorter:.3f}, {longer:.2f}" for shorter, longer in pairs)]
        )
        print(*table[-1], sep=" | ", flush=True)
    print(f"Ten times the bytes take up to {max(growth):.1f} times as long.")
