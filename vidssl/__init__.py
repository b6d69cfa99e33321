"""Restore a whole video from a few reference frames."""
