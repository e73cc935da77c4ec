"""Every named, unfitted pipeline, and the parts that they are made of."""
