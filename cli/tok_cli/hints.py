"""The "Next:" line that ends a command's summary.

A hint is a command or a line of Python that runs as it is printed, so each is chosen from the folder that was just
written: its fields, its vocabulary, its lengths and its size. Only `model` is the user's to supply.
"""

import os
import re
from typing import TYPE_CHECKING, Any

from tok.base.secrets import public
from tok.stages.options import USUAL_PACKED, USUAL_SHARDS
from tok.vocab.options import USUAL_VOCAB
from tok_cli.console import command_line

if TYPE_CHECKING:
    from tok.tokens.shards.reader import ShardReader

BATCH_SIZE = 32
LENGTH = 128  # of a row, for the tasks that read shards
# Such as en, translation.pt-BR or eng_Latn.
LANGUAGE = re.compile(r"(.*[._])?([a-z]{2}|[a-z]{3}_[A-Z][a-z]{3})(-[A-Za-z]+)?")
SIDES = ({"source", "target"}, {"src", "tgt"}, {"src", "trg"})
QUERIES = ("anchor", "query")  # as the first field, these mark the data of an embedding model


def after_clean(out: str) -> str:
    import msgspec

    from tok.corpus.compositions import composition_of
    from tok.corpus.options import Reading
    from tok.corpus.sources.cleaned import CorpusManifest
    from tok.storage.folders.manifest import read_manifest
    from tok.storage.places import as_place

    manifest, _ = read_manifest(as_place(out), CorpusManifest)
    reading = msgspec.convert(manifest.recipe["reading"], Reading)
    if any(public(str(one)) != str(one) for one in reading.compose):  # a URL in it would be printed cut
        return f"Give the next command the folder {out}, and the same --compose."
    if conversations := manifest.recipe["conversations"]:
        words = ["--field", conversations["column"]] if conversations["column"] else []
        words += [word for one in reading.compose for word in ("--compose", str(one))]
        more = f" and {command_line(*words)}" if words else ""
        return f"To tokenize these conversations, give `tok shard` the folder {out}, a model's --vocab, --chat{more}."
    names = reading.fields or filter(None, [manifest.found_field])
    fields = [f"--field={name}" for name in names] + (["--words"] if reading.words else [])
    # The records are stored as they came, so the fields that are read must be composed again.
    makers = dict.fromkeys(composition_of(name, reading.compose) for name in reading.names)
    composed = [f"--compose={one}" for one in makers if one]
    has_train = any(file.split == "train" for file in manifest.files)
    return _next("vocab", out, *fields, *composed, None if has_train else "--split=all")


def after_vocab(out: str, split: str, configured_vocab: str) -> str:
    """Return the hint. `configured_vocab` is the one that a bare `tok shard` would take."""
    from tok.stages.driver.origin import corpus_of_vocab

    if (corpus := corpus_of_vocab(out)) is None:
        return f"To tokenize a corpus, give it to `tok shard`, with --vocab {out}."
    vocab = [] if out == USUAL_VOCAB == configured_vocab else ["--vocab", out]
    needs_split = not split.startswith("train") and not _has_train(corpus)
    return _next("shard", *vocab, f"--split={split.partition('[')[0]}" if needs_split else None)


def _has_train(keywords: dict[str, Any]) -> bool:
    from tok.base.progress import Reporter
    from tok.corpus.selection.splits import open_corpus
    from tok.stages.shard.options import ShardOptions

    options = ShardOptions(**keywords)
    return "train" in open_corpus(options.corpus, options, "all", Reporter()).splits


def after_shards(out: str) -> str:
    from tok.tokens.shards.reader import open_shards

    shards = open_shards(out)
    manifest = shards.manifest
    first, *others = manifest.fields
    if others and "chat" in manifest.recipe:
        return _loader(out, len(shards), "Preference()")
    if len(others) == 1 and _is_translation(manifest.fields, manifest.recipe):
        length = _row_length(max(_longest(shards, 0), _longest(shards, 1)) + 2, LENGTH)
        task = f"Translation({first!r}, {others[0]!r}, {length}, {length})"
        return _loader(out, len(shards), f"{task}, model=model")
    if others and (first.lower() in QUERIES or (manifest.kept and len(others) > 1)):
        return _loader(out, len(shards), f"Fields({LENGTH})")
    if manifest.kept or shards.has_words:
        can_join = len({vocab.file for vocab in manifest.vocabs}) == 1
        field = f", field={(first, *others) if can_join else first!r}" if others else ""
        length = LENGTH if shards.may_cut else _row_length(_longest(shards, 0), LENGTH)
        return _loader(out, len(shards), f"Documents({length}{field})")
    if out == USUAL_SHARDS:
        return _next("pack", *_packing_flags(shards))
    elsewhere = f"--out={out.rstrip('/')}-packed" if os.path.exists(USUAL_PACKED) else None
    return _next("pack", out, elsewhere, *_packing_flags(shards))


def _is_translation(fields: list[str], recipe: dict[str, Any]) -> bool:
    are_languages = all(LANGUAGE.fullmatch(name) for name in fields)
    return bool(recipe.get("paired")) or are_languages or {name.lower() for name in fields} in SIDES


def _packing_flags(shards: "ShardReader") -> list[str]:
    """Return the flags without which `tok pack` would stop."""
    from tok.stages.pack.options import PackOptions

    flags = [f"--field={shards.fields[0]}"] if len(shards.fields) > 1 else []
    vocab = shards.manifest.vocabs[0]
    if not shards.may_cut:
        frame_tokens = len(shards.framing_ids(0).keys() & {"bos", "eos"})
        length = _row_length(_longest(shards, 0) + frame_tokens, PackOptions.seq_len)
        if length != PackOptions.seq_len:
            flags.append(f"--seq-len={length}")
    if not shards.framed and "eos" not in vocab.ids:
        flags.append("--no-eos")
    if "pad" not in vocab.ids:  # padding is known by its position, so any piece will do
        flags.append(f"--pad={shards.vocab_of(0).pieces[0]}")
    return flags


def _longest(shards: "ShardReader", field: int) -> int:
    return max(int(lengths.max()) for lengths in shards.lengths(field))


def _row_length(tokens: int, least: int) -> int:
    """Return the first power of two that holds so many tokens."""
    return max(least, 1 << (tokens - 1).bit_length())


def after_pack(out: str, rows: int) -> str:
    from tok.tokens.packed.reader import Packed

    manifest = Packed(out).manifest
    is_for_encoder = manifest.recipe.frame == "segment" and "mask" in manifest.vocab.ids
    measure = _next("bench", None if out == USUAL_PACKED else out)
    return f"{measure}\n{_loader(out, rows, 'Masked()' if is_for_encoder else None)}"


def _next(*words: str | None) -> str:
    return f"Next: {command_line('tok', *words)}"


def _loader(folder: str, rows: int, task: str | None) -> str:
    argument = f", task=tok.{task}" if task else ""
    return f"Next, in Python: tok.Loader({folder!r}, batch_size={min(BATCH_SIZE, rows)}{argument})"
