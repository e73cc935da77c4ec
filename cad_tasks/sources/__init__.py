"""A hospital's own systems: read into files for the inbox, and sent the scores."""
