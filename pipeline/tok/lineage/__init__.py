"""What each folder was made from, and whether that has changed since."""
