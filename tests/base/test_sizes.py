import pytest

import tok
from tok.base.sizes import parse_size


@pytest.mark.parametrize(
    ("text", "count"), [(7, 7), ("64MB", 64_000_000), ("1.5 GiB", 3 << 29), ("2k", 2000), ("10b", 10)]
)
def test_a_size_is_read_in_powers_of_1000_or_1024(text, count):
    assert parse_size("x", text) == count


@pytest.mark.parametrize("text", ["", "0", "-1", "1,5MB", "MB"])
def test_what_is_no_size_is_refused(text):
    with pytest.raises(tok.UsageError):
        parse_size("x", text)
