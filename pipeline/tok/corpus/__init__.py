"""From inputs to blocks of numbered documents."""
