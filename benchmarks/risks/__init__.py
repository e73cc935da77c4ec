"""Held-out log loss and fitting time of the default champion against AutoML."""
