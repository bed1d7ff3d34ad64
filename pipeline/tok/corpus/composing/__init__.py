"""Making new fields of a record from its own, as --compose asks."""
