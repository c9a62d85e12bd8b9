"""Running an ONNX image encoder: fitting a picture to its input, and pooling its output."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from imgsom.errors import ModelError
from imgsom.images.picture import Picture
from imgsom.images.resample import resampled
from imgsom.models.runtime import start_session

USUAL_SIZE = 224
MOST_DIMENSIONS = 8192

_INPUT_TYPES = {"tensor(float)": "f4", "tensor(float16)": "f2", "tensor(uint8)": "u1"}
# A model with several outputs usually calls its summary of the picture one of these.
_SUMMARY_OUTPUTS = ("image_embeds", "pooler_output")


class Encoder:
    """Turns pictures into vectors. Threads may share one; each call computes on its own thread."""

    def __init__(
        self,
        name: str,
        path: str,
        size: int | None,
        mean: Sequence[float],
        std: Sequence[float],
        short_side: int | None = None,
    ) -> None:
        """Without `size`, the model's own is used. The others are as in `ModelSpec`."""
        self.name, self._short_side = name, short_side
        self._session = self._start(path)
        self._fit_input(size)
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = next((name for name in _SUMMARY_OUTPUTS if name in outputs), outputs[0])
        self._scale = (1 / (255 * np.array(std, np.float32))).reshape(3, 1, 1)
        self._shift = (np.array(mean, np.float32) / np.array(std, np.float32)).reshape(3, 1, 1)
        self.dimensions = len(self._encode(Image.linear_gradient("L").convert("RGB")))
        if not 2 <= self.dimensions <= MOST_DIMENSIONS:
            raise self._misfit(f"it gives {self.dimensions} numbers, not 2 to {MOST_DIMENSIONS}")

    @property
    def size(self) -> int:
        """The side to decode pictures at."""
        return max(self._size)

    def encode(self, picture: Picture) -> np.ndarray:
        """(dimensions,) float32, of unit length. The picture is squashed to fit, not cropped."""
        return self._encode(picture.image)

    def _encode(self, image: Image.Image) -> np.ndarray:
        width, height = self._size
        if short := self._short_side:
            width, height = (short, height) if image.width < image.height else (width, short)
        planes = resampled(image, (width, height)).transpose(2, 0, 1)
        if self._dtype != "u1":  # A model that takes bytes normalizes them itself.
            planes = np.multiply(planes, self._scale, order="C")
            planes -= self._shift
        pixels = planes if self._channels_first else planes.transpose(1, 2, 0)
        batch = np.ascontiguousarray(pixels[None], self._dtype)
        try:
            (output,) = self._session.run([self._output], {self._input: batch})
            vector = self._pool(np.asarray(output, np.float32))
        except Exception as error:  # ONNX Runtime's errors have no closer base.
            raise self._misfit(f"it fails on a picture of {width}×{height}") from error
        length = np.sqrt(np.square(vector).sum())
        if not np.isfinite(length):
            raise self._misfit("it gives numbers that are not finite")
        return vector / length if length else vector

    def _pool(self, output: np.ndarray) -> np.ndarray:
        """Average over tokens (1, T, C) or over places (1, C, H, W) and (1, H, W, C)."""
        if output.ndim == 4:
            _, first, middle, last = output.shape
            is_telling = (first == middle) != (middle == last)
            channels_first = middle == last if is_telling else self._channels_first
            return output.mean(axis=(0, 2, 3) if channels_first else (0, 1, 2))
        return output.reshape(-1, output.shape[-1]).mean(axis=0)

    def _start(self, path: str) -> Any:
        try:
            return start_session(path)
        except Exception as error:
            cause = " ".join(str(error).split()).rpartition("failed:")[2].strip(" .")
            raise self._misfit(f"ONNX Runtime cannot load it ({cause[:200]})") from error

    def _fit_input(self, size: int | None) -> None:
        inputs = self._session.get_inputs()
        if len(inputs) != 1:
            raise self._misfit(f"it takes {len(inputs)} inputs")
        (source,) = inputs
        shape = [length if isinstance(length, int) else None for length in source.shape]
        if len(shape) != 4 or shape[0] not in {1, None} or source.type not in _INPUT_TYPES:
            raise self._misfit(f"its input is a {source.type} of shape {source.shape}")
        self._input, self._dtype = source.name, _INPUT_TYPES[source.type]
        self._channels_first = shape[1] == 3 or shape[3] != 3
        channels, height, width = shape[1:] if self._channels_first else (3, *shape[1:3])
        if channels not in {3, None}:
            raise self._misfit(f"its input of shape {source.shape} has no axis of three colors")
        self._size = width or size or USUAL_SIZE, height or size or USUAL_SIZE
        if size and size != self.size:
            raise ModelError(
                f"{self.name} takes pictures of {width}×{height}, not {size}. Leave the size out."
            )

    def _misfit(self, cause: str) -> ModelError:
        return ModelError(
            f"Cannot use {self.name}: {cause}. "
            "Give an ONNX image encoder that turns one RGB picture into a vector, and its size."
        )
