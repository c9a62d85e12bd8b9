"""What names mean to a model that reads words: a hint for the predictor, and suggestions.

Without such a model, or while its files are away, everything here comes to nothing.
"""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from imgsom.descriptors import SEMANTIC, WORDS, Shares
from imgsom.errors import ModelError, UsageError
from imgsom.features.blocks import unit
from imgsom.identity import hash_bytes
from imgsom.models import ModelSpec, embed_texts
from imgsom.names import everyday
from imgsom.records import Progress, quiet
from imgsom.search.index import SearchIndex
from imgsom.store import contents, labels
from imgsom.store.database import Store
from imgsom.system import batches, cache_folder

OWN_NAME_BONUS = 0.01  # in cosine: about what parts a word from its near synonyms
CAUTION = 0.3  # a word that fits all the pictures a little beats one that fits half of them well
LOOKED_AT = 12
# All words have much in common, which says nothing of a picture. These few stand for that.
_COMMON = everyday.WORDS[::30]
_PREFIX = "meaning "
_AT_ONCE = 16

log = logging.getLogger(__name__)
_unsaved: dict[Path, bytes] = {}  # so that a cache that cannot be written costs the time only once


def learn(store: Store, names: Iterable[str], progress: Progress = quiet) -> None:
    """Store the meanings that are not known yet. Each takes about 25 ms."""
    if not (model := _reader(store)) or not (names := list(names)):
        return
    keys = {_key(model, text): text for text in (*names, *_COMMON)}
    missing = sorted(keys.keys() - labels.learned_keys(store, _PREFIX))
    with suppress(ModelError):
        for done, some in enumerate(batches(missing, _AT_ONCE)):
            progress("Reading names", done * _AT_ONCE, len(missing))
            labels.write_learned(store, {key: _embedded(model, keys[key]) for key in some})


def keep_up(store: Store, progress: Progress) -> None:
    """Learn the meaning of every name that a person chose, and forget all others."""
    model, chosen = _reader(store), labels.chosen_names(store)
    wanted = {_key(model, text) for text in (*chosen, *_COMMON)} if model and chosen else set()
    if stale := labels.learned_keys(store, _PREFIX) - wanted:
        labels.drop_learned(store, stale)
    learn(store, chosen, progress)


def directions(index: SearchIndex, shares: Shares, names: Iterable[str]) -> dict[str, np.ndarray]:
    """For those whose meaning is known, a unit vector among the pictures' in these spaces."""
    if SEMANTIC not in shares or not (common := _stored(index.store, _COMMON)):
        return {}
    center, projection = np.mean([*common.values()], axis=0), index.fitted[SEMANTIC].fit.matrix

    def placed(meaning: np.ndarray) -> np.ndarray:
        parts = {n: np.zeros(index.spaces[n].arrays[0].dtype.shape, np.float32) for n in shares}
        parts[SEMANTIC] = unit((meaning - center) @ projection[:, 1:])
        return np.concatenate(list(parts.values()))

    return {name: placed(meaning) for name, meaning in _stored(index.store, names).items()}


def suggest(index: SearchIndex, neurons: Sequence[np.ndarray]) -> list[str | None]:
    """For each neuron's contents, the most typical first, the word that fits them best.

    Call it outside a transaction, since the everyday words take seconds the first time.
    """
    if WORDS not in index.fitted or not (model := _reader(index.store)):
        return [None] * len(neurons)
    # Half of the say goes to the pictures that the map shows.
    samples = [np.append(ids[:4].repeat(3), ids[:: len(ids) // LOOKED_AT + 1]) for ids in neurons]
    with index.store.reading():
        index.check_current()
        vectors = index.vectors({WORDS: 1}, np.concatenate(samples))
        own = _stored(index.store, labels.names(index.store).values())
    words = own | {
        word: row for word, row in everyday_words(model, _noting).items() if word not in own
    }
    texts, matrix = list(words), np.array(list(words.values()))
    bonus = OWN_NAME_BONUS * (np.arange(len(texts)) < len(own))

    def best(rows: np.ndarray) -> str | None:
        if not texts or not len(seen := rows[rows.any(axis=1)]):
            return None
        fits = index.fitted[WORDS].unproject(seen) @ matrix.T
        return texts[np.argmax(fits.mean(axis=0) - CAUTION * fits.std(axis=0) + bonus)]

    return list(map(best, np.split(vectors, np.cumsum([len(ids) for ids in samples])[:-1])))


def everyday_words(model: ModelSpec, progress: Progress = quiet) -> dict[str, np.ndarray]:
    """They are the same for every index, so they are kept beside the model."""
    version = hash_bytes("\n".join([model.identity, *everyday.WORDS]).encode())[:16]
    path = cache_folder() / f"words-{version}"
    with suppress(OSError):
        digest, _, data = path.read_bytes().partition(b"\n")
        if digest == hash_bytes(data).encode():
            return _by_word(data)
    try:
        return _by_word(_embed_everyday_words(model, path, progress))
    except ModelError:
        return {}


def prepare_suggestions(store: Store, progress: Progress) -> None:
    if model := _reader(store):
        everyday_words(model, progress)


def _embed_everyday_words(model: ModelSpec, path: Path, progress: Progress) -> bytes:
    if path not in _unsaved:
        parts = []
        for done, word in enumerate(everyday.WORDS):
            progress("Reading everyday words", done, len(everyday.WORDS))
            parts.append(_embedded(model, word))
        _unsaved[path] = b"".join(parts)
    with suppress(OSError):  # a file that is cut short fails its checksum
        path.write_bytes(hash_bytes(_unsaved[path]).encode() + b"\n" + _unsaved[path])
    return _unsaved[path]


def _noting(stage: str, done: int, total: int | None) -> None:
    if done == 1:
        log.info("Reading %s everyday words for the suggestions. This is done once.", total)


def _by_word(data: bytes) -> dict[str, np.ndarray]:
    rows = np.frombuffer(data, "<f4").reshape(len(everyday.WORDS), -1)
    return dict(zip(everyday.WORDS, rows, strict=True))


def _reader(store: Store) -> ModelSpec | None:
    model = contents.model(store)
    return model if model and model.reads_text else None


def _key(model: ModelSpec, text: str) -> str:
    return f"{_PREFIX}{model.identity} {text}"


def _embedded(model: ModelSpec, text: str) -> bytes:
    """Nothing, for a name that is too long for the model."""
    with suppress(UsageError):
        return embed_texts(model, [text.replace("_", " ")]).astype("<f4").tobytes()
    return b""


def _stored(store: Store, texts: Iterable[str]) -> dict[str, np.ndarray]:
    keys = {_key(model, text): text for text in texts} if (model := _reader(store)) else {}
    found = sorted(labels.read_learned(store, keys).items())
    return {keys[key]: np.frombuffer(data, "<f4") for key, data in found if data}
