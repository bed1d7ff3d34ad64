"""The commands that print as they read: a corpus in, blocks of lines out, in constant memory."""
