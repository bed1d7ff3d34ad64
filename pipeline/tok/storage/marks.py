"""Text that shows by itself whether it is still as tok wrote it: its last line is a comment with its checksum.

So a plan or a data card may be written again, while one that its user has edited is kept.
"""

import re

from tok.base.hashing import checksum

MARK = re.compile(rb"[^\n]*Written by tok; checksum ([0-9a-f]{16})[^\n]*\n\Z")


def with_mark(text: str, comment: str) -> bytes:
    """Return whole lines with their mark. `comment` is the format's way to write one, such as "# {}"."""
    data = text.encode()
    return data + comment.format(f"Written by tok; checksum {checksum(data)}").encode() + b"\n"


def is_marked(data: bytes) -> bool:
    start = data.rfind(b"\n", 0, -1) + 1
    found = MARK.match(data, start)
    return found is not None and found[1].decode() == checksum(data[:start])
