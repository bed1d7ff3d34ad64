"""Parquet and Arrow, through pyarrow. A row's number stands in for its line."""
