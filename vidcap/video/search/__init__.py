"""Finding the moments that fit a query."""
