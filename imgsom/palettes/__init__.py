"""Palettes: of one picture or of a collection, and how well one fits a wish for colors."""
