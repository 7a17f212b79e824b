"""Loadwatch: a watcher for ODI repositories, and a plan runner that writes one."""
