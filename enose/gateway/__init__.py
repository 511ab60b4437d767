"""A model on live sources: one engine a nose, publishing, and the system service."""
