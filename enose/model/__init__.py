"""From labelled exposures to decisions: training, the model file, prediction and recalibration."""
