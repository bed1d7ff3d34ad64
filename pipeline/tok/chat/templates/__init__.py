"""Choosing a chat template, and running it within limits."""
