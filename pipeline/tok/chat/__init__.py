"""Conversations: from a record, through a chat template, to text with the spans that are trained on."""
