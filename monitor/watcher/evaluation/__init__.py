"""Runs the rules on what has changed, and commits the result."""
