"""Synthetic patients, and a few nights played on them."""
