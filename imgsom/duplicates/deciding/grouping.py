"""From screened pairs to families: a keeper, with the pictures that were verified against it."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from imgsom.duplicates.catalog import Catalog
from imgsom.duplicates.deciding.comparison import Comparer, Question
from imgsom.duplicates.deciding.keeper import Cluster, Keepers, Tree, questions, standings
from imgsom.duplicates.finding import LinkSearch, best_first
from imgsom.duplicates.verifying import FAILURES, Clusters, Judge, Pair, Relation, Verdict, pairs_of

CROWD = 4  # this many copies can fill a picture's proposals and hide others
MOST_EDITS = 32  # with more that stay, a group is a sequence, and is not searched among itself
PASSES = 4  # bounds the work on long chains, such as the frames of a video


@dataclass
class Family:
    why: str
    members: dict[int, Verdict] = field(default_factory=dict)  # each with the keeper first
    covers: dict[int, int] = field(default_factory=dict)  # members that a member makes redundant


@dataclass
class Findings:
    families: dict[int, Family] = field(default_factory=dict)  # by keeper
    unchecked: list[tuple[int, int, float]] = field(default_factory=list)
    series: list[list[tuple[int, float]]] = field(default_factory=list)  # shots with their scores

    def copies(self) -> list[int]:
        return [member for family in self.families.values() for member in family.members]


class _Match(NamedTuple):
    pair: Pair
    verdict: Verdict
    score: float  # of the thumbnails


@dataclass(frozen=True)
class Grouping:
    catalog: Catalog
    search: LinkSearch
    judge: Judge
    comparer: Comparer
    keepers: Keepers

    def among_all(self, series: bool) -> Findings:
        clusters, links = self._cluster()
        findings = Findings(unchecked=clusters.unchecked)
        for _ in range(PASSES):
            # A ≈ B ≈ C does not make C a copy of A. What fails against a keeper starts afresh.
            strays = _between(links, self._found_families(list(clusters.trees()), findings))
            clusters = Clusters(self.judge, Relation.COPY)
            if not clusters.join(strays[strays["nested"]]):
                break
        if series:
            originals = np.setdiff1d(np.arange(len(self.catalog.census)), findings.copies())
            findings.series = self._series(_between(links, originals))
        return findings

    def against_archive(self, series: bool) -> Findings:
        """Find each new picture in the archive. A picture that is in both counts as archived."""
        archived = self.catalog.census["archived"] > 0
        both_ways = self.search.links(archived, ~archived), self.search.links(~archived, archived)
        links = best_first(np.concatenate(both_ways))
        findings = Findings()
        for pair, verdict, score in self._best_matches(links[links["nested"]], Relation.COPY):
            if verdict.relation is Relation.UNCHECKED:
                findings.unchecked.append((pair.first, pair.second, score))
            elif not self.catalog[pair.second].is_raw:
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
        clusters = Clusters(self.judge, Relation.COPY)
        visible = np.ones(len(self.catalog.census), bool)
        searching, found = visible.copy(), []
        for _ in range(PASSES):
            found.append(links := self.search.links(searching, visible))
            if not clusters.join(links[links["nested"]]):
                break
            searching[:] = False
            for tree in clusters.trees():
                if len(tree) >= CROWD:
                    favorite = self.keepers.favorite(members := standings(tree))
                    visible[list(members)] = False
                    visible[favorite] = searching[favorite] = True
        return clusters, best_first(np.concatenate(found))

    def _found_families(self, trees: list[Tree], findings: Findings) -> list[int]:
        """Verify each cluster's members against its keeper, and return the ones that fail."""
        clusters, pairs = [standings(tree) for tree in trees], []
        elected = self.keepers.elect(clusters)
        verdicts: dict[tuple[int, int], Verdict] = {}
        for (keeper, why), cluster in zip(elected, clusters, strict=True):
            findings.families[keeper] = Family(why)
            for pair in questions(keeper, cluster, cluster):
                if self.comparer[pair[:2]].look_alike and not self.catalog.belong_apart(*pair[:2]):
                    # The strict comparison has shown more than the judge could.
                    score = cluster[pair.second].score
                    verdicts[pair[:2]] = Verdict(Relation.COPY, score, pair.transform)
                else:
                    pairs.append(Pair(*pair[:3]))
        judged = self.judge.check(pairs, Relation.COPY)
        verdicts.update(zip((pair[:2] for pair in pairs), judged, strict=True))
        strays = []
        for (keeper, number), verdict in verdicts.items():
            family = findings.families[keeper]
            # A RAW holds more than any picture made from it, so it is nobody's copy.
            fits = verdict.relation is Relation.COPY and not self.catalog[number].is_raw
            if fits and not self.catalog.is_ruled_out(number, family.members):
                family.members[number] = verdict
            else:
                strays.append(number)
        families = [(keeper, findings.families[keeper]) for keeper, _ in elected]
        self._find_covers(families, trees, clusters)
        return strays

    def _find_covers(
        self, families: list[tuple[int, Family]], trees: list[Tree], clusters: list[Cluster]
    ) -> None:
        """An edit that stays may have redundant copies of its own."""
        pairs, owners = [], {}
        for (keeper, family), tree, cluster in zip(families, trees, clusters, strict=True):
            staying = [one for one in family.members if self.comparer[keeper, one].second_holds]
            if 1 < len(staying) <= MOST_EDITS:
                owners.update(dict.fromkeys(staying, (family, cluster)))
                pairs += self._likely_renditions({one: cluster[one] for one in staying}, tree)
        self.comparer.prepare(pairs)
        branches = {one: {one: cluster[one]} for one, (_, cluster) in owners.items()}
        for first, second, *_ in pairs:
            if self.comparer[first, second].look_alike:
                smaller, larger = sorted([branches[first], branches[second]], key=len)
                larger.update(smaller)
                branches.update(dict.fromkeys(smaller, larger))
        distinct = list({id(branch): branch for branch in branches.values()}.values())
        for (best, _), branch in zip(self.keepers.elect(distinct), distinct, strict=True):
            for one in branch.keys() - {best}:
                if not self.comparer[best, one].second_holds:
                    owners[one][0].covers[one] = best

    def _likely_renditions(self, cluster: Cluster, tree: Tree) -> list[Question]:
        """Neighbors in the tree, and pictures with the same frame and the same flaws."""
        edges = ((a, b) for a, b, _ in tree if a in cluster and b in cluster)
        pairs = [one for a, b in edges for one in questions(a, [b], cluster)]
        alike: dict[tuple, Cluster] = defaultdict(dict)
        for number, standing in cluster.items():
            frame, flaws = standing.transform.round(1), (+standing.flaws).keys() - {"blurred"}
            alike[tuple(frame.flat), standing.tone, frozenset(flaws)][number] = standing
        for some in alike.values():
            pairs += questions(self.keepers.favorite(some), some, some)
        return pairs

    def _series(self, links: np.ndarray) -> list[list[tuple[int, float]]]:
        clusters = Clusters(self.judge, Relation.SERIES)
        clusters.join(links)
        found = []
        for tree in clusters.trees():
            root, _, first = tree[0]
            shots = [(first.first.sharpness, root, first.score)]
            shots += [(verdict.second.sharpness, shot, verdict.score) for _, shot, verdict in tree]
            shots.sort(key=lambda shot: (self.keepers.files(shot[1])[0].authority, shot))
            found.append([(shot, score) for _, shot, score in reversed(shots)])
        return found

    def _best_matches(self, links: np.ndarray, wanted: Relation) -> list[_Match]:
        """For each new picture, its best link to the archive that is `wanted` or unchecked.

        The archive may hold a picture and its thumbnail. The one that covers the new picture wins.
        """
        is_archived = self.catalog.census["archived"] > 0
        waiting = defaultdict(list)
        for pair, score in zip(pairs_of(links), links["score"].tolist(), strict=True):
            pair = pair if is_archived[pair.first] else pair.reversed()
            waiting[pair.second].append((pair, score))
        matches: dict[int, _Match] = {}
        unchecked: dict[int, _Match] = {}
        for turn in range(FAILURES):
            tried = [candidates[turn] for candidates in waiting.values() if turn < len(candidates)]
            verdicts = self.judge.check([pair for pair, _ in tried], wanted)
            found = [
                _Match(pair._replace(transform=verdict.transform), verdict, score)
                for (pair, score), verdict in zip(tried, verdicts, strict=True)
            ]
            self.comparer.prepare(
                Question(*m.pair) for m in found if m.verdict.relation is Relation.COPY
            )
            for match in found:
                old, new, _ = match.pair
                if match.verdict.relation is Relation.UNCHECKED:
                    unchecked.setdefault(new, match)
                elif match.verdict.relation is wanted:
                    matches.setdefault(new, match)
                    if wanted is Relation.SERIES or not self.comparer[old, new].second_holds:
                        matches[new] = match
                        del waiting[new]
        return list((unchecked | matches).values())


def _between(links: np.ndarray, numbers: np.ndarray | list[int]) -> np.ndarray:
    return links[np.isin(links["first"], numbers) & np.isin(links["second"], numbers)]
