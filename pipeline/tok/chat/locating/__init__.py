"""Where each part of a conversation lies in its text, and so what is trained on and what was left out."""
