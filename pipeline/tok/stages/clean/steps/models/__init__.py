"""The fastText models of --classify: finding one, checking its file, and running it."""
