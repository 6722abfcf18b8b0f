"""On the workstation: from labelled tiles to a model."""
