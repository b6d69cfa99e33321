"""The only code that touches files of pictures."""
