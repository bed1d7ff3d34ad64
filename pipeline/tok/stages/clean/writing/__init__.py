"""The last round of jobs, which writes the records that are kept."""
