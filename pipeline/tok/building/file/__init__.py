"""From the file of a build to the checked options of each of its stages."""
