"""Video into words. `caption.py` is the path of a default caption."""
