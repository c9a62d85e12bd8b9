"""From one decoded picture to the bytes that the index keeps of it."""

import numpy as np

from imgsom.features.blocks import WORKING_SIDE
from imgsom.features.fingerprint import fingerprint
from imgsom.features.flaws import measure_flaws
from imgsom.features.histograms import look_histograms
from imgsom.features.hough import sobel
from imgsom.features.sub_images import generation5
from imgsom.images.picture import Picture
from imgsom.images.resample import resampled
from imgsom.palettes.stored import foreground_palette, stored_palette
from imgsom.system import cached_property

__all__ = ["Square", "stored_palette"]


class Square:
    """A picture at the working size, with the edges that several features share."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.pixels = picture.square(WORKING_SIDE)
        self.edges = sobel(self.pixels)
        self._opaque = None
        if alpha := picture.alpha:
            self._opaque = np.asarray(alpha.resize((WORKING_SIDE, WORKING_SIDE))) >= 128

    @cached_property
    def palette(self) -> np.ndarray:
        return stored_palette(self.pixels, self._opaque)

    def look(self) -> bytes:
        """A `LOOK` record."""
        parts = (
            generation5(self.pixels, edges=self.edges).astype("<f2"),
            look_histograms(self.pixels, self.edges),
            self.palette,
        )
        return b"".join([part.tobytes() for part in parts])

    def fingerprint(self) -> bytes:
        return fingerprint(self.edges.gray).tobytes()

    def appraisal(self) -> bytes:
        """An `APPRAISAL_RECORD`."""
        image, gray = self.picture.image, None
        if min(image.size) < WORKING_SIDE:
            size = min(image.width, WORKING_SIDE), min(image.height, WORKING_SIDE)
            gray = sobel(resampled(image, size)).gray
        flaws = np.array(measure_flaws(self.pixels, self.edges, gray), "<f2")
        foreground = foreground_palette(self.pixels, self.palette, self._opaque)
        return flaws.tobytes() + foreground.tobytes()
