"""Shards: the ids of whole documents, back to back."""
