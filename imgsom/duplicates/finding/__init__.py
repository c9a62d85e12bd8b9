"""The first step: which pairs may be copies, going by the thumbnails in the index."""

from imgsom.duplicates.finding.screening import best_first
from imgsom.duplicates.finding.search import LinkSearch

__all__ = ["LinkSearch", "best_first"]
