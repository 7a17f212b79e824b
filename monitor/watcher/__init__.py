"""The wiring: polling, rules, alerts and delivery as one pipeline, and as a daemon."""
