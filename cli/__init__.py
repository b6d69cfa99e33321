"""The vidssl command."""
