"""With `model=`, the data's ids must mean what the model's rows do."""

import functools
import types
import warnings

import pytest

import tok
from helpers.related import extended, narrow, pruned, shard_words
from tok.vocab.vocabulary import pieces_checksum


@functools.cache
def vocabs():
    base = extended(narrow(), [f"b{n}" for n in range(1000 - len(narrow()))], change=None)
    few, small = extended(base, [f"f{n}" for n in range(10)]), pruned(base, base.pieces[500:])
    return {
        "base": base,  # 1,000 pieces
        "few": few,  # 1,010
        "more": extended(few, [f"m{n}" for n in range(40)]),  # 1,050
        "most": extended(extended(few, ["x"]), [f"m{n}" for n in range(289)]),  # 1,300
        "full": extended(base, [f"f{n}" for n in range(24)]),  # 1,024
        "rival": extended(base, [f"r{n}" for n in range(10)]),
        "small": small,  # 500
        "regrown": extended(small, [f"g{n}" for n in range(20)]),  # 520
    }


def open_with(names, rows, loaded=True, adapted=None):
    """Open folders of those vocabularies for a model of so many rows. `adapted` has its change and two vocabularies."""
    config = types.SimpleNamespace(vocab_size=rows, name_or_path="owner/model" if loaded else "")
    config.get_text_config = lambda: config
    if adapted:
        change, old, new = adapted.split()
        checksums = {
            "old_checksum": pieces_checksum(vocabs()[old]),
            "checksum": pieces_checksum(vocabs()[new]),
        }
        config.tok_adapted = {"change": change, **checksums}
    for name in names.split():
        shard_words(name, vocabs()[name])
    return tok.Dataset(names.split(), tok.Documents(32), model=config)


@pytest.mark.parametrize(
    ("names", "rows", "options"),
    [
        ("base", 1010, {"adapted": "extend base few"}),
        ("base few", 1024, {"adapted": "extend base few"}),
        ("few", 1300, {"adapted": "extend more most"}),
        ("base", 1300, {}),
        ("base few", 1010, {}),
        ("most", 1344, {}),
        ("full", 1024, {"loaded": False}),
        ("more", 1088, {"loaded": False}),
        ("few", 1300, {"loaded": False}),
        ("small", 512, {"adapted": "prune base small"}),
        ("small", 500, {}),
        ("small", 512, {}),
    ],
)
def test_a_model_that_has_the_rows_is_accepted(names, rows, options):
    with warnings.catch_warnings(action="error"):
        assert open_with(names, rows, **options).vocab == vocabs()[names.split()[-1]]


@pytest.mark.parametrize(
    ("names", "rows", "options", "words"),
    [
        ("base few", 1000, {}, "extended from the 1,000 pieces of base to 1,010.*tok.adapt_model"),
        ("base few", 1024, {}, "tok.adapt_model.*If its rows are right already"),
        ("full", 1024, {}, "tok.adapt_model"),
        ("few", 1024, {"loaded": False}, "tok.adapt_model"),
        ("small", 1000, {"loaded": False}, "pruned from the 1,000 pieces.*tok.adapt_model"),
        ("small", 999, {}, "tok.adapt_model"),
        ("regrown", 1000, {}, "tok.adapt_model"),
        ("more", 1088, {"adapted": "extend base few"}, "tok.adapt_model"),
        ("base", 500, {"adapted": "prune base small"}, "model's vocabulary was pruned from the data's"),
        ("base", 1010, {"adapted": "prune most few"}, "adapted to another vocabulary"),
        ("base", 520, {"adapted": "extend small regrown"}, "adapted to another vocabulary"),
        ("base few", 500, {"adapted": "prune base small"}, "both made from base"),
        ("rival", 1010, {"adapted": "extend base few"}, "both made from base"),
    ],
)
def test_a_model_that_would_misread_the_ids_is_refused(names, rows, options, words):
    with pytest.raises(tok.TokError, match=f"(?s){words}"):
        open_with(names, rows, **options)


def test_a_model_that_is_merely_smaller_gets_a_warning():
    with pytest.warns(tok.TokWarning, match="1,000 pieces, and the model only 999"):
        open_with("base", 999)
