"""From the exposures of many files to one `Dataset`."""
