"""Between the two rounds of jobs: which documents are duplicates, within a limit on memory."""
