"""What users write under `runner.definitions`: the models, their loader and their cross-checks."""
