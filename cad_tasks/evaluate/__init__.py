"""How good a set of risks is, as aggregates that a report may show."""
