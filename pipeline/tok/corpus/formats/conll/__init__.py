"""CoNLL files: a word and its tags on each line, and a blank line between sentences."""
