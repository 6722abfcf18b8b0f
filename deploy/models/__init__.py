"""Changes the model on a device, and remembers the ones before."""
