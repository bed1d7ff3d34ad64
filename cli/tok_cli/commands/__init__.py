"""A module for each command, which parses, calls the library and prints."""
