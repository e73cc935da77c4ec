"""Each speed target as a ratio against its baseline, in the same run on the same cores."""
