"""Packed rows: documents framed and laid out in rows of one length."""

from tok.tokens.packed.reader import Packed  # pickles name it here

__all__ = ["Packed"]
