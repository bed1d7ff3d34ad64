"""What the tests of reading a corpus share."""

import bz2
import gzip
import lzma
import sys

import pytest

import tok
from helpers.support import read, write

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXTS = ["One, two; three.", 'She said "so"', "naïve 中文 😀", "a\u2028b\x0cc"]
LINES = "".join(f"{text}\n" for text in TEXTS)
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}


def pipe(data):
    return write("piped", data).open("rb")


def refusal(*inputs, **options):
    with pytest.raises(tok.TokError) as caught:
        read(*inputs, **options)
    return str(caught.value)


def read_aloud(*inputs, **options):
    """The documents, and all that tok says while it reads them, but for its list of inputs."""
    events = []
    documents = read(*inputs, progress=events.append, **options)
    said = [event.text for event in events if event.kind in ("note", "warning")]
    return documents, "\n".join(text for text in said if not text.startswith("Input:"))
