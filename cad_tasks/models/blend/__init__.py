"""The default learner, and the lookup tables that it is fitted into."""
