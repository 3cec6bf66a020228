"""What each method needs around its model: settings, inputs, loss and decoding."""
