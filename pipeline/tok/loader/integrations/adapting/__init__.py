"""`tok.adapt_model`: a model of `transformers`, changed to suit an extended or pruned vocabulary."""
