"""`index`, `train`, `forget` and `info`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from imgsom.errors import UsageError
from imgsom.indexing.forget import forget
from imgsom.indexing.lookup import stored_path
from imgsom.indexing.summary import summarize
from imgsom.labels import corrections, neurons
from imgsom.library.base import AnyPath, Base, check_count, quiet, resolved
from imgsom.mapping import training
from imgsom.mapping.placing import place
from imgsom.models import resolve_model
from imgsom.records import ForgetReport, IndexReport, Info, Progress, TrainedMap, Training
from imgsom.store import labels
from imgsom.text import plural

if TYPE_CHECKING:
    from imgsom.indexing.writer import Batch

log = logging.getLogger(__name__)


class Upkeep(Base):
    def index(
        self,
        *folders: AnyPath,
        exclude: Sequence[str] = (),
        workers: int | None = None,
        model: AnyPath | None = None,
        model_size: int | None = None,
        model_mean: Sequence[float] | None = None,
        model_std: Sequence[float] | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> IndexReport:
        """Describe what is new or changed in `folders`, or without any in all known folders.

        `exclude` (glob patterns) and `model` ("mobilenet" or an ONNX file) are remembered.
        `scheduler` is the address of a Dask cluster to do the decoding.
        """
        from imgsom.indexing import cluster, run  # these load Pillow, which queries do not need
        from imgsom.indexing.workers import local_workers

        check_count("The number of workers", workers)
        if not model and (model_size or model_mean or model_std):
            raise UsageError("A model's size, mean and std go with --model.")
        resolve = partial(
            resolve_model, str(model), size=model_size, mean=model_mean, std=model_std
        )
        return run.index(
            self._store,
            [resolved(folder) for folder in folders],
            [exclude] if isinstance(exclude, str) else exclude,
            resolve if model else None,
            cluster.cluster_workers(scheduler) if scheduler else local_workers(workers),
            partial(self._follow, progress=progress),
            progress or quiet,
        )

    def train(
        self,
        size: tuple[int, int] | None = None,
        features: str | None = None,
        rule: str | None = None,
        seed: int | None = None,
        *,
        progress: Progress | None = None,
    ) -> Training:
        """Train the map again, and carry the names over. Options not given stay as they were."""
        with self._store.writing():
            trained = training.train(self._store, size, features, rule, seed, progress=progress)
            return self._carry_names(trained)

    def forget(self, *paths: AnyPath, missing: bool = False) -> ForgetReport:
        """Drop files or folders from the index; with `missing`, only those that are gone."""
        stored = [stored_path(self._store, path) for path in paths]
        return forget(self._store, stored, missing)

    def info(self) -> Info:
        with self._store.reading():
            return summarize(self._store)

    def _follow(self, batch: "Batch", progress: Progress | None) -> None:
        """Keep the map and the labels in step with `index`, so that any commit can be queried."""
        store = self._store
        if trained := training.usable_map(store):
            place(store, trained, batch.described)
        elif training.can_train(store):
            trained = training.train(store, stand_in=not batch.last)
            self._carry_names(trained)
        else:
            return
        corrections.follow_edits(store, batch.edits)
        if batch.last and training.is_outdated(store, trained):
            result = self.train(progress=progress)
            if trained.pictures:
                carried = f" {plural(result.names_carried, 'name')} carried over."
                note = carried if labels.names(store) else ""
                log.info("The library has changed a lot, so the map was trained again.%s", note)

    def _carry_names(self, trained: TrainedMap) -> Training:
        store = self._store
        neurons.carry_over(store)
        corrections.learn_borders(store, trained)
        return replace(
            trained.training,
            names_carried=len(set(labels.of_neurons(store).tolist()) - {0}),
            names_without_neuron=sorted(
                labels.names(store)[id] for id in neurons.without_neuron(store)
            ),
        )
