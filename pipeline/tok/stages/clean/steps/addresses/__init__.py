"""Finding email and IP addresses in a text, and domains in a URL or a list."""
