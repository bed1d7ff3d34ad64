"""From counted words to a vocabulary."""
