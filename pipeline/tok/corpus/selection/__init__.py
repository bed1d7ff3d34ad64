"""Choosing which records are read: splits, slices, samples and the records that match --where."""
