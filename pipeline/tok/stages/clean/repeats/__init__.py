"""--repeated-lines: counting lines through the whole corpus, and a round of jobs that removes them."""
