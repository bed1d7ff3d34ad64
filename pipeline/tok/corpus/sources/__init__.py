"""Where input comes from: files, pipes and URLs."""
