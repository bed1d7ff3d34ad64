"""What a terminal and a data card both need to show a user's text, or a share."""

import re

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Return text with its control characters escaped, so that users' text cannot steer the terminal."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def bar(share: float, width: int = 30) -> str:
    """Return a bar of that share of the width. Any share above 0 is visible."""
    return "█" * max(1, round(share * width)) if share > 0 else ""
