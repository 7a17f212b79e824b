"""When a plan or job will end, from its tree, its history and the time. No I/O."""
