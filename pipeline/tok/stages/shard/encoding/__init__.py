"""How a block of records becomes ids: one interface, with plain text and conversations behind it."""
