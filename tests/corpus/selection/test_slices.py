import pytest

import tok
from tok.corpus.selection.slices import parse_terms


@pytest.mark.parametrize(
    ("spec", "total", "expected"),
    [
        ("train[:1%]", 51_785, (0, 518)),
        ("train[:1%]", 50, (0, 0)),
        ("train[:1%]", 150, (0, 2)),
        ("train[:1%]", 250, (0, 2)),
        ("train[10:20]", 999, (10, 20)),
        ("train[-5%:]", 999, (949, 999)),
        ("train[50%:52%]", 999, (500, 519)),
        ("train[52%:54%]", 999, (519, 539)),
        ("train[50%:52%](pct1_dropremainder)", 999, (450, 468)),
        ("train[:100%](pct1_dropremainder)", 999, (0, 900)),
        ("train[-5%:](pct1_dropremainder)", 999, (954, 999)),
        ("train[:2_000]", 999, (0, 999)),
        ("train[-2000:]", 999, (0, 999)),
        ("train[:]", 999, (0, 999)),
        ("train[:0.5%]", 999, (0, 5)),
        ("train[10:20%]", 1000, (100, 200)),
        ("train[-1%:]", 30, (0, 30)),
        ("train[:90%]", 25, (0, 22)),
        ("train[:-10%]", 25, (0, 23)),
    ],
)
def test_worked_examples(spec, total, expected):
    (term,) = parse_terms(spec, ["train"])
    assert term.resolve(total) == expected


@pytest.mark.parametrize(
    "spec",
    [
        "train[5]",
        "train[:101%]",
        "train[20:10]",
        "train[-1:5]",
        "train[:4shard]",
        "all[:1%]",
        "train[:1.5]",
        "train+",
    ],
)
def test_what_is_not_a_slice(spec):
    with pytest.raises(tok.UsageError):
        parse_terms(spec, ["train"])[0].resolve(999)
