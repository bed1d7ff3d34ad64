"""The reader of CSV and TSV: header.py finds a table's shape, and rows.py reads its rows."""
