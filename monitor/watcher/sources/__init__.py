"""Where changed sessions and plan runs come from."""
