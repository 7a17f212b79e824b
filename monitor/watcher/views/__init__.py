"""How findings, alerts and the like are shown: in mail, commands, webhooks, pages and the API."""
