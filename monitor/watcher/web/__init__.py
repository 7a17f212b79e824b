"""What the daemon serves: metrics, health and the console."""
