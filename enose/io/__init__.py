"""Readers and writers. DATA goes through `tables`, `columns`, `exposures`, `layouts` and `datasets` in turn."""
