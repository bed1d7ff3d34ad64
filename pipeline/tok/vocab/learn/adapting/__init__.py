"""From an old vocabulary and counted words to one with more pieces, or with fewer."""
