"""Remembers every tile, event and reject picture. docs/developers.md describes the parts."""
