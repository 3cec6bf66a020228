"""The run folder: write it and load it."""
