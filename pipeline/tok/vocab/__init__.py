"""From words to a vocabulary, and from text to ids."""
