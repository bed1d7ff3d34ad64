"""`tok build`: every stage for every source of one file."""
