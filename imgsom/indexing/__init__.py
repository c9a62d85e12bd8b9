"""Bringing the index up to date with folders on disk."""
