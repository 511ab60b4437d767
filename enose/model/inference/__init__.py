"""Applying a model to recordings: which can be used, their predictions, and the health of the sensors."""
