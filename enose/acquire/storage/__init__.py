"""The files that recorders write, kept readable however a run ends."""
