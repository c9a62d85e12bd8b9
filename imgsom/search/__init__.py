"""Ranking and filtering the indexed pictures."""
