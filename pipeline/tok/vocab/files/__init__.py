"""The file formats of a vocabulary: tokenizer.json, and the side files that `transformers` keeps beside it."""
