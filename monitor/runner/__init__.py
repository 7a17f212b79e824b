"""The runner: executes plans and scenarios, and journals them in tables shaped like ODI's."""
