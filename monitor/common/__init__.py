"""What the watcher and the runner share."""
