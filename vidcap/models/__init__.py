"""Tensors in, tensors out. No files and no printing."""
