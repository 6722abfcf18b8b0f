"""One camera with its optics and model: the only way from a frame to a verdict."""
