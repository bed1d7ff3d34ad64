"""From counted words to a vocabulary, and how well one fits."""
