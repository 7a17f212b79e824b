"""The regular mails on what ran, what failed and how that is changing."""
