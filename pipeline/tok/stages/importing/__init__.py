"""`tok import`: from ids that other tools wrote to shards. Each kind of file has a module that cuts it into pieces."""
