"""A module for each page. Its `ROUTES` say what it serves."""
