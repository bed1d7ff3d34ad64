"""Shards: documents as bare ids."""

from tok.tokens.shards.reader import ShardReader  # pickles name it here

__all__ = ["ShardReader"]
