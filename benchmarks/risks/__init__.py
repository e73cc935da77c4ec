"""Held-out log loss of the default champion against its peers."""
