"""The self-contained HTML report on a model."""
