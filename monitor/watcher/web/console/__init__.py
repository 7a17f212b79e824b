"""The console: pages for the person whose phone just rang."""
