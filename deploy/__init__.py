"""Puts tilegate on a Raspberry Pi and keeps it up to date."""
