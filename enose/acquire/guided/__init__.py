"""Guided recording of labelled exposures."""
