"""A model on live sources: one engine a nose, publishing, and the log of smells."""
