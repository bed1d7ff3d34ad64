"""`tok clean`: from a corpus to the part of it that is worth training on."""
