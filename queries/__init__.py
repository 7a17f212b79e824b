"""Every statement that is sent to a watched repository."""
