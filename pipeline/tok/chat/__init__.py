"""Conversations: from a record, through a chat template, to ids and a loss mask."""
