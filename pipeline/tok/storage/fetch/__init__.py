"""Whole files from behind a URL, into memory or into a cache on a local disk."""
