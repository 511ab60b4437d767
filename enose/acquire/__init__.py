"""Reads any source as timed, named samples, and records them to disk."""
