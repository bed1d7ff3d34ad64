"""The rows of the tasks that put whole documents on padded lines: one, a pair, tagged words, or several fields."""
