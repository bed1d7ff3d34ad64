"""The steps of a build, and whether each must run."""
