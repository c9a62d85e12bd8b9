"""Training the map, and placing pictures on it."""
