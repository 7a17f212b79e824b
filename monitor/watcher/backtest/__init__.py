"""`replay` and `preview`: the watcher on history, with a clock that jumps."""
