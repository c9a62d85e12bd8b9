"""From screened pairs to families: a keeper, with the pictures that were verified against it."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from imgsom.duplicates.catalog import Catalog
from imgsom.duplicates.finding import LinkSearch, best_first
from imgsom.duplicates.keeper import choose_keeper, standings
from imgsom.duplicates.verifying import FAILURES, Clusters, Judge, Pair, Relation, Verdict, pairs_of

CROWD = 4  # this many copies can fill a picture's proposals and hide others
PASSES = 4  # bounds the work on long chains, such as the frames of a video


@dataclass
class Family:
    why: str
    members: dict[int, Verdict] = field(default_factory=dict)  # each with the keeper first


@dataclass
class Findings:
    families: dict[int, Family] = field(default_factory=dict)  # by keeper
    unchecked: list[tuple[int, int, float]] = field(default_factory=list)
    series: list[list[tuple[int, float]]] = field(default_factory=list)  # shots with their scores

    def copies(self) -> list[int]:
        return [member for family in self.families.values() for member in family.members]


class Grouping:
    def __init__(self, catalog: Catalog, search: LinkSearch, judge: Judge) -> None:
        self._catalog, self._search, self._judge = catalog, search, judge

    def among_all(self, series: bool) -> Findings:
        clusters, links = self._cluster()
        findings = Findings(unchecked=clusters.unchecked)
        for _ in range(PASSES):
            # A ≈ B ≈ C does not make C a copy of A. What fails against a keeper starts afresh.
            strays = _between(links, self._found_families(clusters, findings))
            clusters = Clusters(self._judge, Relation.COPY)
            if not clusters.join(strays[strays["nested"]]):
                break
        if series:
            originals = np.setdiff1d(np.arange(len(self._catalog.census)), findings.copies())
            findings.series = self._series(_between(links, originals))
        return findings

    def against_archive(self, series: bool) -> Findings:
        """Find each new picture in the archive. A picture that is in both counts as archived."""
        archived = self._catalog.census["archived"] > 0
        both_ways = self._search.links(archived, ~archived), self._search.links(~archived, archived)
        links = best_first(np.concatenate(both_ways))
        findings = Findings()
        for pair, verdict, score in self._best_matches(links[links["nested"]], Relation.COPY):
            if verdict.relation is Relation.UNCHECKED:
                findings.unchecked.append((pair.first, pair.second, score))
            elif not self._catalog[pair.second].is_raw:
                family = findings.families.setdefault(pair.first, Family("in the archive"))
                family.members[pair.second] = verdict
        if series:
            rest = _between(links, np.setdiff1d(np.arange(len(archived)), findings.copies()))
            shots: dict[int, list[tuple[int, float]]] = {}
            for (old, new, _), verdict, _ in self._best_matches(rest, Relation.SERIES):
                if verdict.relation is Relation.SERIES:
                    shots.setdefault(old, [(old, 1.0)]).append((new, verdict.score))
            findings.series = list(shots.values())
        return findings

    def _cluster(self) -> tuple[Clusters, np.ndarray]:
        """Join copies, then search again for each crowded cluster with its members out of sight."""
        clusters = Clusters(self._judge, Relation.COPY)
        visible = np.ones(len(self._catalog.census), bool)
        searching, found = visible.copy(), []
        for _ in range(PASSES):
            found.append(links := self._search.links(searching, visible))
            if not clusters.join(links[links["nested"]]):
                break
            searching[:] = False
            for tree in clusters.trees():
                if len(tree) >= CROWD:
                    members = standings(tree, self._catalog)
                    keeper, _ = choose_keeper(members)
                    visible[list(members)] = False
                    visible[keeper] = searching[keeper] = True
        return clusters, best_first(np.concatenate(found))

    def _found_families(self, clusters: Clusters, findings: Findings) -> list[int]:
        """Verify each cluster's members against its keeper, and return the ones that fail."""
        pairs = []
        for tree in clusters.trees():
            members = standings(tree, self._catalog)
            keeper, why = choose_keeper(members)
            findings.families[keeper] = Family(why)
            to_root = np.linalg.inv(members.pop(keeper).transform)
            pairs += [
                Pair(keeper, number, one.transform @ to_root) for number, one in members.items()
            ]
        strays = []
        verdicts = self._judge.check(pairs, Relation.COPY)
        for (keeper, number, _), verdict in zip(pairs, verdicts, strict=True):
            family = findings.families[keeper]
            # A RAW holds more than any picture made from it, so it is nobody's copy.
            fits = verdict.relation is Relation.COPY and not self._catalog[number].is_raw
            if fits and not self._catalog.is_ruled_out(number, family.members):
                family.members[number] = verdict
            else:
                strays.append(number)
        return strays

    def _series(self, links: np.ndarray) -> list[list[tuple[int, float]]]:
        clusters = Clusters(self._judge, Relation.SERIES)
        clusters.join(links)
        found = []
        for tree in clusters.trees():
            root, _, first = tree[0]
            shots = [(first.first.sharpness, root, first.score)]
            shots += [(verdict.second.sharpness, shot, verdict.score) for _, shot, verdict in tree]
            found.append([(shot, score) for _, shot, score in sorted(shots, reverse=True)])
        return found

    def _best_matches(
        self, links: np.ndarray, wanted: Relation
    ) -> list[tuple[Pair, Verdict, float]]:
        """For each new picture, its best link to the archive that is `wanted` or unchecked."""
        is_archived = self._catalog.census["archived"] > 0
        rounds: list[list[tuple[Pair, float]]] = [[] for _ in range(FAILURES)]
        tries: Counter[int] = Counter()
        for pair, score in zip(pairs_of(links), links["score"].tolist(), strict=True):
            pair = pair if is_archived[pair.first] else pair.reversed()
            if tries[pair.second] < FAILURES:
                rounds[tries[pair.second]].append((pair, score))
            tries[pair.second] += 1
        matches: dict[int, tuple[Pair, Verdict, float]] = {}
        unchecked: dict[int, tuple[Pair, Verdict, float]] = {}
        for candidates in rounds:
            candidates = [(pair, score) for pair, score in candidates if pair.second not in matches]
            verdicts = self._judge.check([pair for pair, _ in candidates], wanted)
            for (pair, score), verdict in zip(candidates, verdicts, strict=True):
                if verdict.relation in (wanted, Relation.UNCHECKED):
                    found = matches if verdict.relation is wanted else unchecked
                    found.setdefault(pair.second, (pair, verdict, score))
        return list((unchecked | matches).values())


def _between(links: np.ndarray, numbers: np.ndarray | list[int]) -> np.ndarray:
    return links[np.isin(links["first"], numbers) & np.isin(links["second"], numbers)]
