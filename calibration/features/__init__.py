"""Baselines, windows, features and compensation: causal, in constant memory, and defined in seconds."""
