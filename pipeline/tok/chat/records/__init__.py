"""From a record to the messages of a conversation."""
