"""The search index: short vectors for every content, and the nearest to a query among them."""
