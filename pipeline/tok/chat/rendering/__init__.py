"""From messages to text, with the spans that are trained on."""
