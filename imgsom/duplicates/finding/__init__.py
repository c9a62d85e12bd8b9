"""The first step: which pairs may be copies, going by the thumbnails in the index."""

from imgsom.duplicates.finding.search import LinkSearch, best_first

__all__ = ["LinkSearch", "best_first"]
