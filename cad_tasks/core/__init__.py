"""What every package may use: errors, settings, paths, arrays, the small-group rule, workers."""
