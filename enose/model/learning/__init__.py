"""Making a model from labelled exposures, and updating one."""
