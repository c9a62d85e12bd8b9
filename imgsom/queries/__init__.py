"""Answering questions about the indexed pictures."""
