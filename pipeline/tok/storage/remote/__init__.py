"""Folders in an object store or on a web server, through fsspec."""
