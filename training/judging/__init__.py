"""How well a finished model does."""
