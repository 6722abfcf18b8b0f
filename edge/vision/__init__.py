"""From frames to the picture of one tile."""
