import datetime
import decimal

import numpy as np
import pytest

import tok
from tok.corpus.conditions import YES, parse_conditions


@pytest.mark.parametrize(
    ("text", "holds_for", "fails_for"),
    [
        (
            "a >= 3",
            [3, 10, "10", " 3.0 ", "1e2", decimal.Decimal("3.5"), np.int64(4)],
            [2.9, "2", "n/a", [4]],
        ),
        ("a<-.5", [-1, "-0.6"], [0, -0.5]),
        ("a == 9007199254740993", [9007199254740993, "9007199254740993"], [9007199254740992]),
        ("a == 007", [7, "7", "007"], ["bond"]),
        ("a == '007'", ["007"], [7, "7"]),
        ("a != en", ["de", "EN", "", 5], ["en", b"en"]),
        ("a in en, de", ["en", "de"], ["en, de", "e", ["en"]]),
        ("a in ['x,y', \"z\", 2]", ["x,y", "z", 2.0, "2"], ["x", "y"]),
        ("a == New York", ["New York"], ["New"]),
        ("a == true", [True, "TRUE", "true"], [False, "false", "yes"]),
        (
            "a > 2024-01-31",
            ["2024-02-01", datetime.date(2024, 2, 1)],
            ["2023-12-31", datetime.date(2024, 1, 31)],
        ),
        ("a < 2024-01-02 10:00", [datetime.datetime(2024, 1, 2, 9)], [datetime.datetime(2024, 1, 2, 11)]),
        ("a == 'x >= y'", ["x >= y"], ["x"]),
        ("a == __import__('os')", ["__import__('os')"], ["os"]),
    ],
)
def test_worked_examples(text, holds_for, fails_for):
    (condition,) = parse_conditions([text])
    assert condition.field == "a"
    assert [value for value in (*holds_for, *fails_for) if condition.test(value) is YES] == holds_for


def test_names_with_spaces_and_signs():
    texts = ["word count > 1", "origin in a", "'logged in' == true", '"a<b" != 1']
    assert {c.field for c in parse_conditions(texts)} == {"word count", "origin", "logged in", "a<b"}


@pytest.mark.parametrize(
    "text",
    [
        *("", "score", "score = 3", "score =>3", "score >=", ">= 3", "a === 1", "a <> 1", "a == 'open"),
        *(
            "a > 1 and b < 2",
            "a == x or b in y",
            "1 < a < 3",
            "a not in x,y",
            "a in ()",
            "a in x,,y",
            "a > 0,5",
        ),
    ],
)
def test_what_is_not_a_condition(text):
    with pytest.raises(tok.UsageError, match="--where"):
        parse_conditions([text])
