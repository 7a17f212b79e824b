"""The watcher's database."""
