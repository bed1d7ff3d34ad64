"""From a corpus to the counted words of its sample."""
