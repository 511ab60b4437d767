"""Unlabelled logging of a source, for as long as it takes."""
