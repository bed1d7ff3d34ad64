"""Running the steps on a block of records, and keeping what they leave and what they saw."""
