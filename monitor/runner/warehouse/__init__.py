"""Warehouse jobs: dimensions and facts, their loads, and the bulk transfer beneath them."""
