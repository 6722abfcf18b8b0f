"""Installs tilegate on a device. Only `probe` and `download` need more than the standard library."""
