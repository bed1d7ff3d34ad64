"""Messages in any provider's form, to the plain ones that templates read."""
