"""Names for pictures and for colors."""
