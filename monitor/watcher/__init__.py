"""The watcher: reads a repository, runs the rules on what has changed, and tells people."""
