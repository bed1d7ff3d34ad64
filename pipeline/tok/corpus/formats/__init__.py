"""From bytes to records: a reader for each format. ../format_table.py lists them."""
