"""Frames and sound from a file."""
