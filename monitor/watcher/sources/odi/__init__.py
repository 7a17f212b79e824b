"""What changed in a repository since the last poll."""
