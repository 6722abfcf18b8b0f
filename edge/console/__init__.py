"""The operator's pages. They only watch the line and send it requests."""
