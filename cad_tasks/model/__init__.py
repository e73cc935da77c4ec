"""A fitted model: its risks, intervals and reasons, and the file that it is kept in."""
