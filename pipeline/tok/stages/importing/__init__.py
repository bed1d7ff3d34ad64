"""`tok import` makes shards from ids that other tools wrote. kinds/ has a module for each kind of file."""
