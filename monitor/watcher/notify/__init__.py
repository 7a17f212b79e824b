"""From what is owed to what is sent: triage, rendering and channels."""
