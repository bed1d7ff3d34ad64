"""Where input comes from: files, pipes, archives, URLs and tables in memory."""
