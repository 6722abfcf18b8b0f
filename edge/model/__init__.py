"""The bundle, the TFLite runtime, and the step from tile to verdict."""
