"""Vocabularies that other tools wrote: finding their files, and reading them as `AutoTokenizer` does."""
