"""A model on a stream: the live classifier, and the gateway that feeds it and publishes what it says."""
