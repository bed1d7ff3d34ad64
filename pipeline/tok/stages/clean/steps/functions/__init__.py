"""The user's own functions, for --apply: running them, and telling when one has changed."""
