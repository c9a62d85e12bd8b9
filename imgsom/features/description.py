"""From one decoded picture to the bytes that the index keeps of it."""

import numpy as np

from imgsom.features.blocks import WORKING_SIDE
from imgsom.features.fingerprint import fingerprint
from imgsom.features.histograms import look_histograms
from imgsom.features.hough import sobel
from imgsom.features.sub_images import generation5
from imgsom.images.picture import Picture
from imgsom.palettes.stored import stored_palette

__all__ = ["Square", "stored_palette"]


class Square:
    """A picture at the working size, with the edges that several features share."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.pixels = picture.square(WORKING_SIDE)
        self.edges = sobel(self.pixels)

    def look(self) -> bytes:
        """A `LOOK` record."""
        opaque = None
        if alpha := self.picture.alpha:
            opaque = np.asarray(alpha.resize((WORKING_SIDE, WORKING_SIDE))) >= 128
        parts = (
            generation5(self.pixels, edges=self.edges).astype("<f2"),
            look_histograms(self.pixels, self.edges),
            stored_palette(self.pixels, opaque),
        )
        return b"".join([part.tobytes() for part in parts])

    def fingerprint(self) -> bytes:
        return fingerprint(self.edges.gray).tobytes()
