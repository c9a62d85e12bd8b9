"""What a picture is of, according to a neural network: choosing, fetching and loading that model.

Only `resolve_model` and `fetch_model` ever use the network.
"""

import logging
import math
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from imgsom.errors import ModelError, UsageError
from imgsom.models import originals
from imgsom.models.mobilenet import MOBILENET
from imgsom.models.model_cache import converted, single_file
from imgsom.models.siglip import SIGLIP
from imgsom.models.spec import (
    BUILT_IN,
    IMAGE_MODEL,
    IMAGENET_MEAN,
    IMAGENET_STD,
    BuiltIn,
    ModelSpec,
    TextEncoder,
    missing_files,
)
from imgsom.records import Progress, quiet

if TYPE_CHECKING:
    from imgsom.models.encoder import Encoder

__all__ = [
    "BUILT_IN",
    "MOBILENET",
    "SIGLIP",
    "BuiltIn",
    "ModelSpec",
    "embed_texts",
    "fetch_model",
    "load_encoder",
    "resolve_model",
]

LARGEST_SIZE = 2048

# Exporters put large weights in a second file, named like the first with one of these added.
_WEIGHTS_SUFFIXES = (".data", "_data")

logger = logging.getLogger(__name__)

_encoders: dict[ModelSpec, "Encoder"] = {}
_text_encoders: dict[ModelSpec, TextEncoder] = {}
_loading = threading.Lock()


def resolve_model(
    text: str,
    *,
    size: int | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    progress: Progress = quiet,
) -> ModelSpec:
    """Find a model, and make sure that it runs.

    `text` is a key of `BUILT_IN`, which may be downloaded; a folder that holds such a model's
    published files; or an ONNX file. `mean` and `std` hold one number or three, on a scale of 0 to
    1, and `size` matters to a model that takes any size. For an ONNX file they are ImageNet's and
    224 by default.
    """
    if size is not None and not 1 <= size <= LARGEST_SIZE:
        raise UsageError(f"A model's input size goes from 1 to {LARGEST_SIZE}, not {size}.")
    colors = _per_channel(mean), _per_channel(std)
    if std is not None and min(std) <= 0:
        raise UsageError(f"A model's std must be above 0, not {min(std)}.")
    path = os.path.abspath(os.path.expanduser(text))
    if text.casefold() in BUILT_IN:
        spec = _adjusted(BUILT_IN[text.casefold()], size, *colors)
        if single_file(quick := spec.forerunner or spec):
            with suppress(ModelError):  # the old file still serves, though more slowly
                _download(quick, progress)
        fetch_model(spec, progress)
    elif os.path.isdir(path):
        spec = _adjusted(originals.model_in(Path(path)), size, *colors)
        spec = _take_folder(spec, Path(path), progress)
    else:
        spec = _open_onnx(path, size, colors[0] or IMAGENET_MEAN, colors[1] or IMAGENET_STD)
    load_encoder(spec)
    return spec


def fetch_model(spec: ModelSpec, progress: Progress = quiet) -> None:
    """Make a remembered model and its forerunner ready to load. This may download weights."""
    if spec.name not in BUILT_IN:
        load_encoder(spec)
        return
    if spec.forerunner:
        fetch_model(spec.forerunner, progress)
    if not single_file(spec):
        _download(spec, progress)


def load_encoder(spec: ModelSpec) -> "Encoder":
    """The encoder that `spec` describes, loaded once in each process."""
    from imgsom.models.encoder import Encoder  # loads Pillow, which queries do not need

    with _loading:
        if spec not in _encoders:
            path = _image_model(spec)
            _encoders[spec] = Encoder(
                spec.name, path, spec.size, spec.mean, spec.std, spec.short_side
            )
        return _encoders[spec]


def embed_texts(spec: ModelSpec, texts: Sequence[str]) -> np.ndarray:
    """(texts, dimensions) float32, of unit length, in the space of the model's pictures."""
    with _loading:
        if spec not in _text_encoders:
            load = _built_in(spec).load_text_encoder if spec.reads_text else None
            if load is None:
                raise UsageError(
                    f"The model {spec.name} does not read words. "
                    f"Add one that does with: imgsom index --model {SIGLIP.name}"
                )
            _text_encoders[spec] = load(_folder_at_hand(spec, "text"))
    vectors = list(map(_text_encoders[spec], texts))
    return np.array(vectors, np.float32).reshape(len(texts), spec.dimensions)


def _adjusted(
    model: BuiltIn, size: int | None, mean: tuple[float, ...], std: tuple[float, ...]
) -> ModelSpec:
    usual = model.spec
    spec = replace(usual, mean=mean or usual.mean, std=std or usual.std)
    if size:
        spec = replace(spec, size=size, short_side=None)
    if spec != usual and not model.takes_any_size:
        raise UsageError(f"The model {spec.name} has its own size, mean and std. Leave them out.")
    return spec


def _download(spec: ModelSpec, progress: Progress) -> None:
    model = _built_in(spec)
    converted(model, "", lambda: originals.from_hub(model, progress), progress)


def _take_folder(spec: ModelSpec, folder: Path, progress: Progress) -> ModelSpec:
    """Who gives a folder asks for no download, so a forerunner that is not at hand is left out."""
    model = BUILT_IN[spec.name]
    converted(model, "", lambda: originals.from_folder(model, folder), progress)
    if spec.forerunner:
        try:
            _image_model(spec.forerunner)
        except ModelError:
            logger.info("%s is not here, so %s works alone.", spec.forerunner.name, spec.name)
            return replace(spec, forerunner=None)
    return spec


def _open_onnx(
    path: str, size: int | None, mean: tuple[float, ...], std: tuple[float, ...]
) -> ModelSpec:
    from imgsom.models.encoder import Encoder

    names = " or ".join(BUILT_IN)
    sha256 = _hash_onnx(path, f"Give the path of an .onnx file, or the name {names}.")
    encoder = Encoder(path, path, size, mean, std)
    spec = ModelSpec(path, sha256, encoder.size, mean, std, encoder.dimensions)
    logger.info("%s gets pictures at %d px, with mean %s and std %s.", path, spec.size, mean, std)
    _encoders[spec] = encoder
    return spec


def _image_model(spec: ModelSpec) -> str:
    if spec.name in BUILT_IN:
        try:
            return str(_folder_at_hand(spec, "image") / IMAGE_MODEL)
        except ModelError:
            if path := single_file(spec):
                return str(path)
            raise
    if _hash_onnx(spec.name, "Put it back.") != spec.sha256:
        raise _changed(spec)
    return spec.name


def _folder_at_hand(spec: ModelSpec, part: str) -> Path:
    """The converted model, made again from the Hugging Face cache if that has the files."""
    model = _built_in(spec)

    def cached_originals() -> dict[str, Path]:
        found = originals.from_hub_cache(model)
        if len(found) < len(model.originals):
            raise missing_files(spec.name)
        logger.info("Converting the model %s from its download.", spec.name)
        return found

    return converted(model, part, cached_originals, quiet)


def _built_in(spec: ModelSpec) -> BuiltIn:
    model = BUILT_IN[spec.name]
    if (spec.sha256, spec.recipe) != (model.spec.sha256, model.spec.recipe):
        raise _changed(spec)
    return model


def _changed(spec: ModelSpec) -> ModelError:
    return ModelError(
        f"The model {spec.name} has changed since the pictures were indexed. "
        f"Describe them again with: imgsom index --model {spec.name}"
    )


def _hash_onnx(path: str, next_step: str) -> str:
    if not os.path.isfile(path):
        raise ModelError(f"There is no model at {path}. {next_step}")
    parts = (Path(path + end) for end in ("", *_WEIGHTS_SUFFIXES))
    return originals.sha256_of(*filter(Path.is_file, parts))


def _per_channel(values: Sequence[float] | None) -> tuple[float, ...]:
    """Three numbers, or none if none were given."""
    if values is None:
        return ()
    if len(values) not in {1, 3} or not all(map(math.isfinite, values)):
        raise UsageError(f"A model's mean and std are one number or three, not {list(values)}.")
    return tuple(map(float, values)) * (3 // len(values))
