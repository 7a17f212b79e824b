"""YAML to typed, frozen settings, with file and line in every error."""
