"""What a run removed and why: in its manifest and its result, in samples, and record by record."""
