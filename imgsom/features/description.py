"""Everything that the index keeps about a picture, from one decoding."""

from typing import TYPE_CHECKING

import numpy as np

from imgsom.features.blocks import WORKING_SIDE
from imgsom.features.edges import sobel
from imgsom.features.fingerprint import fingerprint
from imgsom.features.histograms import look_histograms
from imgsom.features.spaces import encode
from imgsom.features.sub_images import generation5
from imgsom.images.picture import Picture
from imgsom.palettes.stored import stored_palette
from imgsom.records import Description

if TYPE_CHECKING:
    from imgsom.models.encoder import Encoder

__all__ = ["describe", "stored_palette"]

_NO_SUBJECT = np.empty(0, np.int8)


def describe(picture: Picture, encoder: "Encoder | None" = None) -> Description:
    pixels = picture.square(WORKING_SIDE)
    opaque = None
    if picture.alpha:
        opaque = np.asarray(picture.alpha.resize((WORKING_SIDE, WORKING_SIDE))) >= 128
    edges = sobel(pixels)
    return Description(
        generation5=generation5(pixels, edges=edges).astype("<f2"),
        histograms=look_histograms(pixels, edges),
        palette=stored_palette(pixels, opaque),
        fingerprint=fingerprint(edges.gray),
        subject=_NO_SUBJECT if encoder is None else encode(encoder.encode(picture)),
    )
