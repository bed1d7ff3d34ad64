"""Assembling the core for WordPiece with BERT's normalizer and pre-tokenizer."""

from functools import partial

from tok import _native
from tok.vocab.definition import Definition
from tok.vocab.engines.assembly import Assembly, Lacking, MakeStep, lacking, looks_at_normalized
from tok.vocab.files.tokenizer_json import PREFIX, UNCHANGED, bert_normalizer


def assemble(definition: Definition) -> Assembly | None:
    spec, model = definition.file.spec, definition.file.spec.model
    if not model.is_wordpiece:
        return None
    if (spec.pre_tokenizer or {}).get("type") != "BertPreTokenizer":
        raise Lacking("WordPiece with any pre-tokenizer but BertPreTokenizer")
    normalizer = bert_normalizer(spec)
    if normalizer is None:
        raise lacking("normalizer", spec.normalizer or {})
    unknown_id = definition.file.model_pieces.find(model.unk_token or "")
    if unknown_id is None:
        raise Lacking("WordPiece whose unk_token is not one of its pieces")

    # The splitter normalizes only the words that the cache lacks, unless added tokens must see the whole text.
    normalizing: list[MakeStep] = []
    if looks_at_normalized(definition):
        normalizing, normalizer = [partial(_native.bert_normalize, normalizer.native())], UNCHANGED

    def build() -> tuple[_native.Splitter, _native.Model]:
        prefix = PREFIX if model.continuing_subword_prefix is None else model.continuing_subword_prefix
        matcher = partial(
            _native.WordPiece, definition.file.model_pieces, prefix, unknown_id, model.longest_word
        )
        return _native.BertSplitter(normalizer.native()), definition.file.built_model(None, matcher)

    return Assembly(normalizing, [], build)
