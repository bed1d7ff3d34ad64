"""Tokenizer objects of `transformers` and `tokenizers`: reading one as a vocabulary, and making one of a vocabulary."""
