"""Both programs together, on sample data."""
