"""Frames from a Raspberry Pi camera, a GenICam camera, or from a folder on a PC."""
