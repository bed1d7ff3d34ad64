"""The readers, which turn a source's bytes into records. There is one for each format in ../format_table.py."""
