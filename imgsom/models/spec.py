"""What an index remembers of its model, and what imgsom knows of the models that have a name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from imgsom.errors import ModelError

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

# What a conversion writes. Pictures need the files named "image.*", and words those named "text.*".
IMAGE_MODEL = "image.onnx"

TextEncoder = Callable[[str], np.ndarray]


@dataclass(frozen=True)
class ModelSpec:
    """All that decides a picture's vector. `ModelSpec(**json.loads(text))` reads one back."""

    name: str
    """A key of `BUILT_IN`, or the absolute path of an ONNX file."""
    sha256: str
    size: int
    """The side of the model's input, and so the side to decode pictures at."""
    mean: tuple[float, ...]
    std: tuple[float, ...]
    dimensions: int
    recipe: int = 1
    """Raised when a picture's numbers change by more than rounding: old ones no longer compare."""
    forerunner: "ModelSpec | None" = None
    """The quick model that goes over everything first."""
    short_side: int | None = None
    """The input's side along a picture's shorter axis, if it is not square."""

    def __post_init__(self) -> None:
        # JSON turns tuples into lists and specs into dicts, which cannot be hashed.
        object.__setattr__(self, "mean", tuple(self.mean))
        object.__setattr__(self, "std", tuple(self.std))
        if isinstance(self.forerunner, dict):
            object.__setattr__(self, "forerunner", ModelSpec(**self.forerunner))

    @property
    def identity(self) -> str:
        """Equal for models whose vectors compare. Where the files lie plays no part."""
        sides = f"{self.size}x{self.short_side}" if self.short_side else self.size
        return f"{self.sha256} {self.recipe} {sides} {self.mean} {self.std}"

    def following(self, old: "ModelSpec | None") -> "ModelSpec":
        """This model, for an index that had `old`: vectors of a square input are worth keeping."""
        if self.forerunner:
            return replace(self, forerunner=self.forerunner.following(old))
        square = replace(self, short_side=None)
        return square if old and square in (old, old.forerunner) else self

    @property
    def reads_text(self) -> bool:
        """Whether `embed_texts` can put words among its pictures."""
        return self.name in BUILT_IN and BUILT_IN[self.name].load_text_encoder is not None


class Original(NamedTuple):
    """A file as the model's makers published it."""

    name: str
    size: int
    sha256: str


@dataclass(frozen=True)
class BuiltIn:
    """A model that is known by name."""

    spec: ModelSpec
    repository: str
    commit: str
    originals: tuple[Original, ...]
    rate: float
    """Roughly, pictures a second on one core."""
    convert: Callable[[Mapping[str, Path], Path, Callable[[int, int], None]], None]
    """Writes the model into a folder from its originals, and reports steps done and in all."""
    load_text_encoder: Callable[[Path], TextEncoder] | None = None
    takes_any_size: bool = False

    @property
    def download_bytes(self) -> int:
        return sum(original.size for original in self.originals)


BUILT_IN: dict[str, BuiltIn] = {}


def missing_files(name: str) -> ModelError:
    return ModelError(
        f"The files of the model {name} are missing or damaged. "
        f"Bring them back with: imgsom index --model {name}"
    )


def register(model: BuiltIn) -> ModelSpec:
    BUILT_IN[model.spec.name] = model
    return model.spec
