"""What a picture is of, according to a small neural network: choosing and loading that model."""

import hashlib
import logging
import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from imgsom.errors import ModelError, UsageError
from imgsom.models import model_cache

if TYPE_CHECKING:
    import numpy as np

    from imgsom.models.encoder import Encoder

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
LARGEST_SIZE = 2048

# Exporters put large weights in a second file, named like the first with one of these added.
_WEIGHTS_SUFFIXES = (".data", "_data")

Progress = Callable[[str, int, int | None], None]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelSpec:
    """All that decides a picture's vector. `ModelSpec(**json.loads(text))` reads one back."""

    name: str
    """Either "mobilenet" or the absolute path of an ONNX file."""
    sha256: str
    size: int
    """The side of the model's input, and so the side to decode pictures at."""
    mean: tuple[float, ...]
    std: tuple[float, ...]
    dimensions: int
    recipe: int = model_cache.RECIPE
    forerunner_name: str | None = None

    def __post_init__(self) -> None:
        # JSON turns tuples into lists, which cannot be hashed.
        object.__setattr__(self, "mean", tuple(self.mean))
        object.__setattr__(self, "std", tuple(self.std))

    @property
    def identity(self) -> str:
        """Equal for models whose vectors compare. Where the files lie plays no part."""
        return f"{self.sha256} {self.recipe} {self.size} {self.mean} {self.std}"

    @property
    def reads_text(self) -> bool:
        """Whether `embed_texts` can put words among its pictures."""
        return self.name in BUILT_IN and BUILT_IN[self.name].reads_text

    @property
    def forerunner(self) -> "ModelSpec | None":
        """The quick model that goes over everything first."""
        return BUILT_IN[self.forerunner_name].spec if self.forerunner_name else None


@dataclass(frozen=True)
class BuiltIn:
    """A model that is known by name."""

    spec: ModelSpec
    download_bytes: int
    rate: float
    """Roughly, pictures a second on one core."""
    reads_text: bool = False


MOBILENET = ModelSpec(
    "mobilenet", model_cache.WEIGHTS_SHA256, 224, IMAGENET_MEAN, IMAGENET_STD, 1280
)
BUILT_IN = {MOBILENET.name: BuiltIn(MOBILENET, 22_058_321, 120)}

_encoders: dict[ModelSpec, "Encoder"] = {}
_loading = threading.Lock()


def resolve_model(
    text: str,
    *,
    size: int | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    progress: Progress | None = None,
) -> ModelSpec:
    """Find "mobilenet" or an ONNX file, and make sure that it runs. This may download weights.

    `mean` and `std` hold one number or three, on a scale of 0 to 1; the default is ImageNet's.
    `size` matters to a model that takes any size, and is then 224 by default.
    """
    from imgsom.models.encoder import Encoder  # loads Pillow, which queries do not need

    if size is not None and not 1 <= size <= LARGEST_SIZE:
        raise UsageError(f"A model's input size goes from 1 to {LARGEST_SIZE}, not {size}.")
    mean, std = _per_channel(mean, IMAGENET_MEAN), _per_channel(std, IMAGENET_STD)
    if min(std) <= 0:
        raise UsageError(f"A model's std must be above 0, not {min(std)}.")
    if text.casefold() == MOBILENET.name:
        spec = replace(MOBILENET, size=size or MOBILENET.size, mean=mean, std=std)
        load_encoder(spec)
        return spec

    path = os.path.abspath(os.path.expanduser(text))
    sha256 = _hash_model(path, "Give the path of an .onnx file, or the name mobilenet.")
    with _needs_extra():
        encoder = Encoder(path, path, size, mean, std)
    spec = ModelSpec(path, sha256, encoder.size, mean, std, encoder.dimensions)
    logger.info("%s gets pictures at %d px, with mean %s and std %s.", path, spec.size, mean, std)
    _encoders[spec] = encoder
    return spec


def fetch_model(spec: ModelSpec, progress: Progress | None = None) -> None:
    """Make a remembered model and its forerunner ready to load. This may download weights."""
    load_encoder(spec)


def embed_texts(spec: ModelSpec, texts: Sequence[str]) -> "np.ndarray":
    """(texts, dimensions) float32, of unit length, in the space of the model's pictures."""
    raise UsageError(f"The model {spec.name} does not read text.")


def load_encoder(spec: ModelSpec) -> "Encoder":
    """The encoder that `spec` describes, loaded once in each process."""
    from imgsom.models.encoder import Encoder, import_runtime

    with _loading:
        if spec not in _encoders:
            with _needs_extra():
                import_runtime()  # fail for want of it before anything is downloaded
                _encoders[spec] = Encoder(spec.name, _model(spec), spec.size, spec.mean, spec.std)
        return _encoders[spec]


def _model(spec: ModelSpec) -> bytes | str:
    is_mobilenet = spec.name == MOBILENET.name
    sha256 = MOBILENET.sha256 if is_mobilenet else _hash_model(spec.name, "Put it back.")
    if (sha256, model_cache.RECIPE) != (spec.sha256, spec.recipe):
        raise ModelError(
            f"The model {spec.name} has changed since the pictures were indexed. "
            "Describe them again with: imgsom index --model MODEL"
        )
    return model_cache.cached_mobilenet() if is_mobilenet else spec.name


def _hash_model(path: str, next_step: str) -> str:
    if not os.path.isfile(path):
        raise ModelError(f"There is no model at {path}. {next_step}")
    digest = hashlib.sha256()
    try:
        for part in filter(Path.is_file, (Path(path + end) for end in ("", *_WEIGHTS_SUFFIXES))):
            with part.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}. Check the file.") from error
    return digest.hexdigest()


def _per_channel(values: Sequence[float] | None, default: tuple[float, ...]) -> tuple[float, ...]:
    if values is None:
        return default
    if len(values) not in {1, 3} or not all(map(math.isfinite, values)):
        raise UsageError(f"A model's mean and std are one number or three, not {list(values)}.")
    return tuple(map(float, values)) * (3 // len(values))


@contextmanager
def _needs_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ModelError(
            f"A model needs the package {error.name}. "
            "In your clone of imgsom, run: pip install '.[models]'"
        ) from error
