"""Cutting footage into a folder of captioned clips, for training video models."""
