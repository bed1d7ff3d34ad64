"""The stored formats of tokens: shards and packed rows, each with a manifest, a reader, a writer and an audit."""
