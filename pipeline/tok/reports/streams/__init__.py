"""The commands that print as they read, in constant memory: `tok cat`, `tok encode` and `tok decode`."""
