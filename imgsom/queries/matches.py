"""From contents to the files that stand for them in a result."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from imgsom import mapping
from imgsom.errors import ImgsomError
from imgsom.identity import as_path, hash_bytes
from imgsom.names import recognizing
from imgsom.queries import words
from imgsom.records import Match, Name, Selection
from imgsom.store import contents, files, pictures
from imgsom.store.database import Store
from imgsom.store.maps import TrainedMap
from imgsom.store.pictures import Picture
from imgsom.system import cached_property

EVERYTHING = Selection()


class Hit(NamedTuple):
    picture: Picture
    score: float | None = None
    copies: int = 0
    weak: bool = False
    estimated: bool = False
    likelier: str | None = None


@dataclass(frozen=True)
class Hits:
    """All that matches need of the index. A million take seconds to make, so that comes after."""

    hits: Sequence[Hit]
    evidence: recognizing.Evidence
    rows: np.ndarray
    """The place in the evidence of each hit, and then of each further content."""
    trained: TrainedMap

    @cached_property
    def names(self) -> list[tuple[Name, ...]]:
        return list(map(self.evidence.labels().__getitem__, self.rows.tolist()))

    def matches(self) -> list[Match]:
        neurons, named = self.trained.neurons, zip(self.hits, self.names, strict=False)
        return [
            Match(
                as_path(p.path), p.width, p.height, neurons[p.neuron],
                names[0].name if names else None, score, p.id, copies, p.taken_at, p.camera,
                weak, estimated, names, likelier,
            )
            for (p, score, copies, weak, estimated, likelier), names in named
        ]  # fmt: skip


def labelled(store: Store, hits: Sequence[Hit], *further: int) -> Hits:
    each = np.array([*(hit.picture.content_id for hit in hits), *further], int)
    ids, rows = np.unique(each, return_inverse=True)
    return Hits(hits, recognizing.evidence(store, ids), rows, mapping.current(store)[1])


def with_estimates_marked(store: Store, hits: Sequence[Hit]) -> list[Hit]:
    """For hits that the model for words has scored. It also says how many are estimates."""
    words.note_estimates(store)
    exact = mapping.current(store)[0].exact()
    return [hit._replace(estimated=not exact[hit.picture.content_id]) for hit in hits]


def one_file_each(
    store: Store,
    ids: np.ndarray,
    scores: np.ndarray | None = None,
    selection: Selection = EVERYTHING,
    without: Collection[int | None] = (),
) -> list[Hit]:
    """Identical files make one hit, which names one that is online. `without` are file ids."""
    hits = []
    listed = [None] * len(ids) if scores is None else rounded(scores)
    for group, score in zip(pictures.of_contents(store, ids, selection), listed, strict=True):
        if others := [picture for picture in group if picture.id not in without]:
            online = (picture for picture in others if os.path.exists(picture.path))
            shown = next(online, others[0]) if others[1:] else others[0]
            hits.append(Hit(shown, score, len(others) - 1))
    return hits


def of_contents(store: Store, ids: np.ndarray) -> list[Match]:
    return labelled(store, one_file_each(store, ids)).matches()


def with_id(store: Store, id: int) -> Match:
    for match in with_ids(store, [id]):
        return match
    raise ImgsomError(f"No picture in the index has the id {id}.")


def with_ids(store: Store, ids: Iterable[int]) -> list[Match]:
    with store.reading():
        found = labelled(store, [Hit(picture) for picture in pictures.with_ids(store, ids)])
    return found.matches()


def identical(store: Store, image: str | os.PathLike[str] | bytes) -> list[Match]:
    if isinstance(image, bytes):
        ids = list(contents.ids_by_hash(store, [hash_bytes(image)]).values())
    else:
        ids = [file.content_id] if (file := files.find(store, image)) and file.content_id else []
    with store.reading():
        groups = pictures.of_contents(store, np.array(ids, int), EVERYTHING)
        return labelled(store, [Hit(picture) for group in groups for picture in group]).matches()


def rounded(scores: np.ndarray) -> list[float]:
    """More digits would only show the rounding of the stored bytes."""
    return scores.astype(float).round(4).tolist()
