"""One file per kind of rule: attempts, history and a clock in, flaws out. No I/O."""
