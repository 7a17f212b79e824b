"""Templates of the mails and the console."""
