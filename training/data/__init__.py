"""Labelled tiles: read, seen through the station's optics, measured and grouped."""
