"""`tok report`: a data card, from what the folders store."""
