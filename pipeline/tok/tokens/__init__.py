"""Shards, packed rows and their manifests."""
