"""The training cohort, described in aggregates."""
