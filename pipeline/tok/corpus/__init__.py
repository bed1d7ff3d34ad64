"""Reading a corpus: files, URLs, pipes or tables go in, and blocks of numbered records come out."""
