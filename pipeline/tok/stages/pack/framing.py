"""Which start and end tokens `tok pack` adds, and around what.

The default is what the model was trained with. An encoder sees each segment between its two tokens. A decoder
sees an end token only where a document ends, and a start token only if its own tokenizer adds one.
"""

import msgspec

from tok.base.errors import UsageError, require
from tok.stages.pack.options import PackOptions
from tok.tokens.packed.manifest import Packing
from tok.tokens.shards.reader import ShardReader
from tok.vocab.stored import StoredVocab


def packing_of(options: PackOptions, sources: list[ShardReader], vocab: StoredVocab) -> Packing:
    """Return the recipe of the rows, with their frame. `vocab` is the sources', with the pieces that were named."""
    packing = Packing(options.seq_len, options.strategy, "none", int(options.file_size), int(options.seed))
    frame: str | None = options.frame
    source = min(sources, key=lambda source: source.has_conversations)
    if any(other.has_conversations for other in sources):
        require(
            packing.strategy == "best-fit" and frame != "segment",
            "--strategy concat and --frame segment are for plain text: a conversation is never split or framed",
            "Leave them out.",
        )
        frame = "none" if source.has_conversations else frame or "document"
    has_start = options.bos is not None or "bos" in source.framing_ids(source.field)
    start, end = has_start and not options.no_bos, not options.no_eos
    if frame == "none" or not (start or end):
        framed = msgspec.structs.replace(packing, frame="none")
    else:
        frame = frame or _default_frame(packing.strategy, source, vocab)
        framed = msgspec.structs.replace(
            packing, frame=frame, no_bos="bos" in vocab.ids and not start, no_eos=not end
        )
    _check(framed, source, vocab)
    return framed


def _default_frame(strategy: str, source: ShardReader, vocab: StoredVocab) -> str:
    if strategy != "best-fit" or not {"mask", "bos"} <= vocab.ids.keys():
        return "document"
    is_encoder = source.tokenizer_frame(source.field).keys() == {"bos", "eos"}  # Gemma has a mask token too
    return "segment" if is_encoder else "document"


def _check(packing: Packing, source: ShardReader, vocab: StoredVocab) -> None:
    if "eos" not in vocab.ids and packing.frame != "none" and not packing.no_eos:
        raise UsageError(
            f"the vocabulary of {source.path} has no end token",
            "Name one of its pieces with --eos, or pass --no-eos.",
        )
    require(
        "pad" in vocab.ids,
        f"the vocabulary of {source.path} has no pad token",
        "Name one of its pieces with --pad.",
    )
    least = packing.frame_of(vocab).size + 1 if packing.frame == "segment" else 1
    require(
        packing.seq_len >= least,
        f"--seq-len {packing.seq_len} leaves no room for text",
        f"Give {least} or more.",
    )


def frame_pieces(packing: Packing, vocab: StoredVocab) -> tuple[str | None, str | None]:
    """The start and end tokens that the rows hold."""
    frame = packing.frame_of(vocab)
    return (
        None if frame.start is None else vocab.roles["bos"],
        None if frame.end is None else vocab.roles["eos"],
    )


def spell_frame(start: str | None, frame: str, end: str | None) -> str:
    """Such as "[CLS] segment [SEP]"."""
    return " ".join(word for word in (start, frame, end) if word is not None)
