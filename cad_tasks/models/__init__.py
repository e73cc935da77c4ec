"""Learners, and fitted models: their risks, intervals and reasons, and their files."""
