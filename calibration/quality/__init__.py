"""Screening: the faults of channels and exposures, and what is fit for use."""
