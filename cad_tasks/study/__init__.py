"""A study: one clinical question and its columns, from which everything else derives."""
