"""Put video and human motion into words."""

__version__ = "0.1.0"
