"""Cells become typed rows, or problems that say why they could not."""
