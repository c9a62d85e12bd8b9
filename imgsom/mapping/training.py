"""Training the index's map, and knowing when that is due."""

from dataclasses import replace

import numpy as np

from imgsom.errors import DatabaseError
from imgsom.features import spaces
from imgsom.features.blocks import FEATURE_VERSION, Blocks
from imgsom.features.location import locate
from imgsom.mapping import fitting
from imgsom.mapping.placing import place
from imgsom.records import Progress, TrainedMap, Training
from imgsom.store import contents, maps, placements, settings, vectors
from imgsom.store.database import Store

DEFAULT = Training((7, 7), "look", "kohonen", 0, 0, 0)
SAMPLE = 3072  # or 20 a neuron if that is more: a larger one changes little
MUCH_CHANGE = 0.5  # pictures added and gone since training, as a share of those there then
# A small library fits its own map too well to show the misfit of an ordinary photo.
LEAST_FAR = 1.5

NO_PICTURES = "The index {} has no pictures. Add some with: imgsom index FOLDER"


def train(
    store: Store,
    size: tuple[int, int] | None = None,
    features: str | None = None,
    rule: str | None = None,
    seed: int | None = None,
    *,
    stand_in: bool = False,
    progress: Progress | None = None,
) -> TrainedMap:
    """Fit the spaces and the map, and place every picture. Unset options stay as they were."""
    previous = maps.read(store)
    last = previous.training if previous else DEFAULT
    size, rule, seed = size or last.size, rule or last.rule, last.seed if seed is None else seed
    fitting.check(size, rule, seed)
    every, live = contents.described(store, FEATURE_VERSION)
    if not len(live):
        raise DatabaseError(NO_PICTURES.format(store.path))

    drawn = np.random.default_rng(0).permutation(live)[: max(SAMPLE, 20 * size[0] * size[1])]
    sample = Blocks(contents.read_descriptions(store, np.sort(drawn)))
    fitted = spaces.fit_spaces(sample)
    chosen = features or (previous.chosen_features if previous else None)
    usable = features or (chosen if chosen and spaces.is_available(chosen, fitted) else None)
    descriptor = spaces.choose(usable, fitted)

    samples = spaces.map_vectors(
        descriptor, lambda name: spaces.project(sample, name, fitted).codes
    )
    fit = fitting.fit_map(samples, size, descriptor, rule, seed)
    errors = fit.quantization_error(samples), fit.topographic_error(samples)
    trained = TrainedMap(
        training=Training(size, descriptor, rule, seed, *errors),
        weights=fit.weights_,
        spaces=fitted,
        chosen_features=chosen,
        feature_version=FEATURE_VERSION,
        model=_model(store) if "subject" in fitted else None,
        pictures=0 if stand_in else len(live),
        last_content_id=int(every[-1]),
        far=0,
    )
    trained = replace(trained, far=_far(locate(sample, trained).misfits))

    is_packed = usable_map(store) is not None and placements.rows(store, every)["placed"].all()
    vectors.clear_spaces(store)
    placements.clear(store)
    maps.replace(store, trained)
    place(store, trained, every, progress, only_spaces=bool(is_packed))
    return trained


def can_train(store: Store) -> bool:
    return bool(len(contents.described(store, FEATURE_VERSION)[1]))


def usable_map(store: Store) -> TrainedMap | None:
    """The map, unless it is for other features or another model than pictures now get."""
    trained = maps.read(store)
    if trained is None or trained.feature_version != FEATURE_VERSION:
        return None
    return trained if trained.model in (None, _model(store)) else None


def required_map(store: Store) -> TrainedMap:
    if trained := usable_map(store):
        return trained
    if maps.read(store):
        raise DatabaseError(f"{store.path} has outdated features. Renew them with: imgsom index")
    raise DatabaseError(NO_PICTURES.format(store.path))


def is_outdated(store: Store, trained: TrainedMap) -> bool:
    """Whether the library has changed so much that a familiar map is worth less than a good one."""
    live = placements.live(store)
    kept = np.count_nonzero(live[: trained.last_content_id + 1])
    added = np.count_nonzero(live) - kept
    changed = added + abs(trained.pictures - kept)
    new_model = trained.model != _model(store) and contents.has_subjects(store)
    return bool(kept + added and (new_model or changed > MUCH_CHANGE * trained.pictures))


def _model(store: Store) -> str | None:
    return settings.read(store, "model_identity")


def _far(misfits: np.ndarray) -> float:
    """Tukey's fence for outliers, widened."""
    lower, upper = np.quantile(misfits, [0.25, 0.75])
    return max(float(upper + 2.5 * (upper - lower)), LEAST_FAR)
