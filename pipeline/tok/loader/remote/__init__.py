"""Loading from a URL: how large a cache that needs, and keeping the right files in it."""
