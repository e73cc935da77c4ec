"""A file of any accepted format becomes batches of cells, as text and as received."""
