"""Records that are conversations: how they are recognized, and what of them is compared."""
