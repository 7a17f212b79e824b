"""When a repository is tried again after an outage or a rejected login, and who is told."""
