"""`tok shard`: from a corpus to shards."""
