"""Execution plans: which jobs and routines each entity may run in a process."""
