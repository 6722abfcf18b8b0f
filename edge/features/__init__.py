"""The catalogue of features, and the plan that computes only the chosen ones."""
