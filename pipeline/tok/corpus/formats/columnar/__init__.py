"""The readers of Parquet and Arrow, which use pyarrow. In messages, a row's number stands in for a line's."""
