"""SentencePiece's models: BPE as in Llama 2, Mistral and Gemma, and Unigram as in T5 and XLM-R.

They write each space as "▁". The core does the opposite, and reads each "▁" as a space, in the pieces and in the
text. That gives the same ids, and leaves nearly all text as it is.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from tok import _native
from tok.vocab.definition import Definition
from tok.vocab.engines.assembly import (
    Assembly,
    Lacking,
    MakeStep,
    bpe_model,
    lacking,
    looks_at_normalized,
    normalizer_step,
)
from tok.vocab.files.tokenizer_json import Part, flattened

METASPACE = "▁"
MARKS_SPACES = {"type": "Replace", "pattern": {"String": " "}, "content": METASPACE}
AS_SPACES: MakeStep = partial(_native.replace, METASPACE, " ")


def assemble(vocab: Definition) -> Assembly | None:
    spec = vocab.file.spec
    if spec.model.kind not in ("BPE", "Unigram"):
        return None
    normalizers, parts = flattened(spec.normalizer), flattened(spec.pre_tokenizer)
    if normalizers[-1:] == [MARKS_SPACES]:  # Gemma then splits at spaces, of which none are left
        parts = [part for part in parts if not _splits_at_spaces(part)]
    kinds = [part.get("type") for part in parts]

    if kinds == ["WhitespaceSplit", "Metaspace"] and _metaspace(parts[1]) == ("always", True):
        return _assembled(vocab, normalizers, [_native.space_words], splits=True)
    if kinds == ["Metaspace"]:
        scheme, splits = _metaspace(parts[0])
        if scheme == "first" and any(part != MARKS_SPACES for part in normalizers):
            raise Lacking("Metaspace with the prepend_scheme first behind a normalizer")
    elif not parts and normalizers[-1:] == [MARKS_SPACES]:
        scheme, splits = "never", False
    elif parts:
        raise lacking("pre-tokenizer", next((p for p in parts if p.get("type") != "Metaspace"), parts[0]))
    else:
        raise Lacking(f"{spec.model.kind} with neither ByteLevel nor {METASPACE} for spaces")
    steps = [AS_SPACES]
    if scheme != "never":
        steps.append(partial(_native.prepend, " ", True, scheme == "first"))
    return _assembled(
        vocab, normalizers if looks_at_normalized(vocab) else _with_plain_spaces(normalizers), steps, splits
    )


def _splits_at_spaces(part: Part) -> bool:
    return part.get("type") == "Split" and part["pattern"] == {"String": " "} and not part["invert"]


def _metaspace(part: Part) -> tuple[str, bool]:
    """Its prepend_scheme, which old files give as add_prefix_space, and whether it splits."""
    if part["replacement"] != METASPACE:
        raise lacking("pre-tokenizer", part)
    scheme = "never" if part.get("add_prefix_space") is False else part.get("prepend_scheme", "always")
    return scheme, part.get("split") is not False


def _with_plain_spaces(normalizers: list[Part]) -> list[Part]:
    """The same, less the work of writing at the end what would only be read as spaces."""
    if normalizers[-1:] == [MARKS_SPACES]:
        normalizers = normalizers[:-1]
    if not normalizers:
        return []
    *earlier, last = normalizers
    written = {key: " " for key in ("prepend", "content") if last.get(key) == METASPACE}
    return [*earlier, last | written]


def _assembled(
    vocab: Definition, normalizers: list[Part], pre_splitting: list[MakeStep], splits: bool
) -> Assembly:
    model = (
        bpe_model(vocab, byte_level=False) if vocab.file.spec.model.kind == "BPE" else _unigram_model(vocab)
    )

    def build() -> tuple[_native.Splitter, _native.Model]:
        built = model()
        return _native.JunctionSplitter(built if isinstance(built, _native.Bpe) else None, splits), built

    return Assembly(list(map(normalizer_step, normalizers)), pre_splitting, build)


def _unigram_model(vocab: Definition) -> Callable[[], _native.Model]:
    model = vocab.file.spec.model
    if model.unk_id is None or vocab.file.unknown_piece is None:
        raise Lacking("Unigram with no unknown token")
    hidden = np.array(vocab.hidden_ids, np.int64)
    return partial(_native.Unigram, vocab.file.model_pieces, model.unk_id, bool(model.byte_fallback), hidden)
