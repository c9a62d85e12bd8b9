"""The library as a whole: its map and its counts."""

from collections.abc import Sequence

import numpy as np

from imgsom import mapping
from imgsom.color import to_hex, to_oklab
from imgsom.descriptors import WORDS
from imgsom.identity import as_path, is_online
from imgsom.names import meanings, neurons
from imgsom.queries import matches
from imgsom.queries.choosing import PALETTES
from imgsom.queries.words import count_estimated
from imgsom.records import Cell, Folder, Info, Neuron
from imgsom.search.index import SearchIndex
from imgsom.som.lattice import Lattice
from imgsom.store import contents, files, labels, maps, packed, pictures, roots
from imgsom.store.database import Store

MAIN_COLORS = 5
_COLOR_SAMPLE = 8
_SAME_COLOR = 0.09  # in Oklab


def cells(store: Store, typical: int, zoom: Sequence[tuple[int, int]]) -> list[Cell]:
    with store.reading():
        shown = mapping.view(store, zoom)
        lattice = Lattice(shown.size)
        names = [None] * lattice.size if zoom else neurons.shown(store)
        taught = names if zoom else neurons.taught(store)
        members = [shown.members_at(index).ids for index in range(lattice.size)]
        pictures = iter(matches.of_contents(store, np.concatenate([m[:typical] for m in members])))
        sampled = [ids[:_COLOR_SAMPLE] for ids in members]
        palettes = packed.rows(store, PALETTES, np.concatenate(sampled))
        counts, search_index = files.counts(store), mapping.current(store)[0]
    suggestions = meanings.suggest(search_index, members)
    palettes_by_cell = np.split(palettes, np.cumsum([len(ids) for ids in sampled]))
    return [
        Cell(
            neuron=Neuron(*divmod(index, lattice.cols)),
            count=int(counts[ids].sum()),
            label=names[index],
            typical=[next(pictures) for _ in ids[:typical]],
            colors=_main_colors(palettes_by_cell[index].ravel()),
            gap=_gap(shown.weights[index], shown.weights[lattice.adjacency[index]]),
            suggestion=suggestions[index],
            named=names[index] is not None and names[index] == taught[index],
        )
        for index, ids in enumerate(members)
    ]


def locate(store: Store, ids: Sequence[int], depth: int) -> list[Neuron]:
    """Of neurons with equally many, the one with the earliest picture. Empty if all are gone."""
    path: list[Neuron] = []
    with store.reading():
        known = {picture.id: picture for picture in pictures.with_ids(store, ids)}
        found = [known[id] for id in ids if id in known]
        while found and len(path) < depth:
            shown = mapping.view(store, path)
            neurons = [_neuron_in(shown, one.content_id) if path else one.neuron for one in found]
            fullest = max(neurons, key=neurons.count)
            found = [one for one, neuron in zip(found, neurons, strict=True) if neuron == fullest]
            path.append(Neuron(*divmod(fullest, shown.size[1])))
    return path


def info(store: Store) -> Info:
    with store.reading():
        trained, model = maps.read(store), contents.model(store)
        given = [(as_path(root.path), root.excludes) for root in roots.read(store) if root.given]
        return Info(
            database=store.path,
            bytes=store.path.stat().st_size,
            pictures=int(files.counts(store).sum()),
            distinct=int(np.count_nonzero(files.live(store))),
            folders=[
                Folder(path, files.count(store, path), is_online(path), list(excludes))
                for path, excludes in given
            ],
            skipped=files.skipped(store),
            damaged=files.damaged(store),
            labels=len(labels.names(store)),
            model=model.name if model else None,
            map=trained.training if trained else None,
            reads_words=reads_words(store),
            estimated=count_estimated(store),
        )


def reads_words(store: Store) -> bool:
    return store.cached("reads words", lambda: WORDS in SearchIndex(store).fitted)


def _neuron_in(shown: mapping.View, content_id: int) -> int:
    return next(i for i in range(len(shown.weights)) if content_id in shown.members_at(i).ids)


def _main_colors(entries: np.ndarray) -> list[str]:
    """Again and again, the color that has the most area near it among what is left."""
    oklab, shares = to_oklab(entries["rgb"]), entries["share"].astype(np.float32)
    squares = np.square(oklab).sum(axis=1)
    near = squares[:, None] + squares - 2 * oklab @ oklab.T < _SAME_COLOR**2
    colors: list[str] = []
    while shares.any() and len(colors) < MAIN_COLORS:
        around = near[np.argmax((near @ shares) * (shares > 0))]
        colors.append(to_hex(np.average(entries["rgb"], axis=0, weights=shares * around)))
        shares[around] = 0
    return colors


def _gap(weights: np.ndarray, neighbors: np.ndarray) -> float:
    return float(np.linalg.norm(neighbors - weights, axis=1).mean()) if len(neighbors) else 0.0
