"""What all stages share: running their jobs, and committing their folders."""
