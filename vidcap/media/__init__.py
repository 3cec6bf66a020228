"""Video into frames, and motion files into one canonical skeleton. No torch."""
