"""From labelled tiles to a model. `pipeline.py` gives the order."""
