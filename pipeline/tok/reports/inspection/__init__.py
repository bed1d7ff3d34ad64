"""`tok inspect`: what a folder holds, and where a document or a row came from."""
