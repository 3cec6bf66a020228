"""Frame encoders, the feature cache and the part-of-speech pool."""
