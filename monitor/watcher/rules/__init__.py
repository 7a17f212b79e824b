"""One file for each kind of rule. `base.py` says what a rule may ask and answer."""
