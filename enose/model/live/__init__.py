"""The engine that runs a classifier on a stream, and the statuses that it reports."""
