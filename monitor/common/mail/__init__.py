"""Composing and sending a message."""
