"""`tok compare`: several vocabularies, measured on the same documents."""
