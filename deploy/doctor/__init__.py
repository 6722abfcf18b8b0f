"""Checks a device, its wiring and its model."""
