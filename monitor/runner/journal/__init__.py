"""The runner's only state: a repository shaped like ODI 12c's, which the watcher can read."""
