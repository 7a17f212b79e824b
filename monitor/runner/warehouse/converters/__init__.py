"""One function for each kind of target column. `conversions.py` chooses among them."""
