"""Findings to alerts and notifications: grouping, repeats, silences and recovery. No I/O."""
