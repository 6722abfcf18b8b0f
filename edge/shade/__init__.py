"""Sorts good tiles into shade lots by their colour."""
