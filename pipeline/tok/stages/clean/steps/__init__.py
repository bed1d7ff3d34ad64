"""The steps of cleaning. Each drops documents, edits their text or adds a field."""
