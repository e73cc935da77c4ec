"""The suite: every named, unfitted pipeline, and the parts that they are made of."""
