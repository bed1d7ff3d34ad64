"""Chat templates, and running them in a sandbox and within limits."""
