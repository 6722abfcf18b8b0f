"""Notices slow changes in the light, the lens and the product."""
