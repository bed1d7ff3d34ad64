"""SentencePiece's models: BPE as in Llama 2, Mistral and Gemma, and Unigram as in T5 and XLM-R.

They write each space as "▁". The core does the opposite, and reads each "▁" as a space, in the pieces and in the
text. That gives the same ids, and leaves nearly all text as it is.
"""

from collections.abc import Callable
from functools import partial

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
from tok.vocab.files.tokenizer_json import Component, flattened, prepend_scheme

METASPACE = "▁"
MARKS_SPACES = {"type": "Replace", "pattern": {"String": " "}, "content": METASPACE}
AS_SPACES: MakeStep = partial(_native.replace, METASPACE, " ")


def assemble(definition: Definition) -> Assembly | None:
    spec = definition.file.spec
    if spec.model.kind not in ("BPE", "Unigram"):
        return None
    normalizers, components = flattened(spec.normalizer), flattened(spec.pre_tokenizer)
    if normalizers[-1:] == [MARKS_SPACES]:  # Gemma then splits at spaces, of which none are left
        components = [component for component in components if not _splits_at_spaces(component)]
    kinds = [component.get("type") for component in components]

    if kinds == ["WhitespaceSplit", "Metaspace"] and _metaspace(components[1]) == ("always", True):
        return _assembled(definition, normalizers, [_native.space_words], splits=True)
    if kinds == ["Metaspace"]:
        scheme, splits = _metaspace(components[0])
        if scheme == "first" and any(component != MARKS_SPACES for component in normalizers):
            raise Lacking("Metaspace with the prepend_scheme first behind a normalizer")
    elif not components and normalizers[-1:] == [MARKS_SPACES]:
        scheme, splits = "never", False
    elif components:
        others = [component for component in components if component.get("type") != "Metaspace"]
        raise lacking("pre-tokenizer", (others or components)[0])
    else:
        raise Lacking(f"{spec.model.kind} with neither ByteLevel nor {METASPACE} for spaces")
    steps = [AS_SPACES]
    if scheme != "never":
        steps.append(partial(_native.prepend, " ", True, scheme == "first"))
    if not looks_at_normalized(definition):
        normalizers = _with_plain_spaces(normalizers)
    return _assembled(definition, normalizers, steps, splits)


def _splits_at_spaces(component: Component) -> bool:
    return (
        component.get("type") == "Split"
        and component["pattern"] == {"String": " "}
        and not component["invert"]
    )


def _metaspace(component: Component) -> tuple[str, bool]:
    """Return a Metaspace's prepend_scheme, and whether it splits."""
    if component["replacement"] != METASPACE:
        raise lacking("pre-tokenizer", component)
    return prepend_scheme(component), component.get("split") is not False


def _with_plain_spaces(normalizers: list[Component]) -> list[Component]:
    """Return the normalizers without their last work of writing "▁", which the core would only read back as spaces."""
    if normalizers[-1:] == [MARKS_SPACES]:
        normalizers = normalizers[:-1]
    if not normalizers:
        return []
    *earlier, last = normalizers
    written = {key: " " for key in ("prepend", "content") if last.get(key) == METASPACE}
    return [*earlier, last | written]


def _assembled(
    definition: Definition, normalizers: list[Component], pre_splitting: list[MakeStep], splits: bool
) -> Assembly:
    is_bpe = definition.file.spec.model.kind == "BPE"
    model = bpe_model(definition, byte_level=False) if is_bpe else _unigram_model(definition)

    def build() -> tuple[_native.Splitter, _native.Model]:
        built = model()
        return _native.JunctionSplitter(built if isinstance(built, _native.Bpe) else None, splits), built

    return Assembly(list(map(normalizer_step, normalizers)), pre_splitting, build)


def _unigram_model(definition: Definition) -> Callable[[], _native.Model]:
    model = definition.file.spec.model
    if model.unk_id is None or definition.file.unknown_piece is None:
        raise Lacking("Unigram with no unknown token")
    file, hidden = definition.file, tuple(definition.hidden_ids)
    build = partial(_native.Unigram, file.model_pieces, model.unk_id, bool(model.byte_fallback), hidden)
    return lambda: file.built_model(hidden, build)
