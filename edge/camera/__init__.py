"""Frames from a Raspberry Pi camera, or from a folder on a PC."""
