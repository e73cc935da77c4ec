"""Plays a healthy hospital, then plants each fault, and counts the verdicts."""
