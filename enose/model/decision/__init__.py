"""From a feature vector to a decision: the scaler, the SVM, confidence, novelty and ppm."""
