"""What a loader is given to read: a folder, a mixture or a plan, opened and checked."""
