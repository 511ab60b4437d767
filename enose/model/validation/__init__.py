"""Cross-validation: the prepared data, its folds, tuning, the nested evaluation and the figures that it gives."""
