"""What a model learns: each task says which rows there are, and turns them into batches."""
