"""`tok vocab`: from a sample of a corpus to a vocabulary."""
