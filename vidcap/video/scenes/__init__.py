"""What the pictures alone tell: cuts, transitions, events and the camera's move."""
