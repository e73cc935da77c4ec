"""Compares the learners on the same folds."""
