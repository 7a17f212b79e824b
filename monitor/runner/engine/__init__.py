"""Walks a plan's tree and a scenario's steps."""
