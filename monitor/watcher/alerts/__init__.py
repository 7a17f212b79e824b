"""Findings to alerts and notices: folding, repeats, silences, recovery and pace. No I/O."""
