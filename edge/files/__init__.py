"""Reads pictures, tables and TOML as people save them, and writes files whole."""
