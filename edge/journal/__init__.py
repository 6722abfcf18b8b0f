"""Remembers every tile, event and reject picture. docs/journal.md describes the parts."""
