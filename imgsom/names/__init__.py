"""Names for pictures and for colors: what people said, and what is guessed from it."""
