"""Folders that tok owns: their manifests, their notes and the commit."""
