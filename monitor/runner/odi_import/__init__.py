"""Turns ODI's load plan exports into ordinary definitions."""
