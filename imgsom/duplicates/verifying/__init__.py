"""The second step: whether two files show the same picture, going by their pixels."""

from imgsom.duplicates.verifying.clusters import FAILURES, Clusters, pairs_of
from imgsom.duplicates.verifying.judge import Judge, Pair
from imgsom.duplicates.verifying.verdict import Relation, Verdict

__all__ = ["FAILURES", "Clusters", "Judge", "Pair", "Relation", "Verdict", "pairs_of"]
