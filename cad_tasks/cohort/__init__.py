"""The training cohort as a paper would describe it, in aggregates that are safe to send."""
