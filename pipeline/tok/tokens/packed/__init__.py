"""Packed rows: documents that are framed and placed in rows of one length."""
