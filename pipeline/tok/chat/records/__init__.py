"""From a record, in any layout, to its conversations."""
