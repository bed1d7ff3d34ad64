"""Dividing a corpus into jobs, and reading a job as blocks of documents."""
