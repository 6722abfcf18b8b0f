"""Learns small convolutional maps of where a tile is defective."""
