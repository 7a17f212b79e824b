"""Starter files and examples."""
