"""The readers of records that are JSON values: on lines, in a file that is read whole, or in Python already."""
