"""Shards: documents as bare ids."""

from tok.store.shards.reader import ShardReader  # pickles name it here

__all__ = ["ShardReader"]
