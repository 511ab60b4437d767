"""Channels, recordings, exposures, labels, and the scale on which readings are compared."""
