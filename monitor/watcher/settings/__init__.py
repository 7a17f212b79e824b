"""The watcher's sections of the configuration."""
