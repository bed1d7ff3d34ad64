"""`tok pack`: from shards to packed rows."""
