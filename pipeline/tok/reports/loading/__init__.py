"""A training run seen from outside: what its plan will draw, and what it read at one step."""
