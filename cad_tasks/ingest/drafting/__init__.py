"""Drafts a study's definition from a file that no study declares yet."""
