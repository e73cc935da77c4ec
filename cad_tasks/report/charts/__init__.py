"""Vector charts of aggregates, each with a text alternative."""
