"""Which documents are wanted: splits, slices, samples and the records that match --where."""
