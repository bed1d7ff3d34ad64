"""Copying rows out of packed files, shards or lists."""
