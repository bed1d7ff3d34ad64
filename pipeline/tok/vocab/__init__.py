"""Vocabularies: finding one, storing it, learning it from words, and turning text into ids with it."""
