"""The kinds of step that a scenario is made of, one to a file. `registry` lists them."""
