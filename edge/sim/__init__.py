"""A virtual belt with faults, and synthetic tiles."""
