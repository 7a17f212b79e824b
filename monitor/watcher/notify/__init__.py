"""From notifications to messages: what is due, rendering, channels and retries."""
