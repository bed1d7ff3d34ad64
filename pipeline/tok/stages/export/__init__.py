"""`tok export`: shards, packed rows or a vocabulary as another tool's files."""
