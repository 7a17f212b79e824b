"""Keeps the watcher running: threads, lease, reload and heartbeat."""
