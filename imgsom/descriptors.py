"""The one list of what the index knows about each picture, and of how pictures are compared.

Each descriptor is computed, goes stale and is dropped by itself. No other file knows their names.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from imgsom import features
from imgsom.color import PALETTE_ENTRY
from imgsom.features.blocks import LOOK, WEIGHTS, WORKING_SIDE, joined, unit
from imgsom.models import ModelSpec, load_encoder
from imgsom.system import cached_property

if TYPE_CHECKING:
    from imgsom.images.decode import Metadata, Picture, Source


class Decoded:
    """What descriptors are computed from. There is a picture only if one of them needs pixels."""

    def __init__(self, metadata: "Metadata", picture: "Picture | None" = None) -> None:
        self.metadata = metadata
        self._picture = picture

    @property
    def picture(self) -> "Picture":
        assert self._picture is not None
        return self._picture

    @cached_property
    def square(self) -> "features.Square":
        return features.Square(self.picture)


class Content(NamedTuple):
    """What a file's bytes show, whatever the file is called."""

    hash: str
    size: int
    width: int
    height: int
    format: str
    damaged: bool

    @classmethod
    def of(cls, picture: "Picture", hash: str, size: int) -> "Content":
        return cls(hash, size, picture.width, picture.height, picture.format, picture.damaged)


class Facts(NamedTuple):
    """What a header says. It is stored in columns, so that queries can filter by it."""

    taken_at: str | None
    camera: str | None
    has_metadata: bool
    keywords: tuple[str, ...]
    """These are the description itself, one to a line."""


@dataclass(frozen=True)
class Descriptor:
    name: str
    version: str
    """It changes whenever a picture would be described differently."""
    side: int = field(compare=False)
    """The pixels that it needs along each axis. With 0, nothing is decoded for it."""
    compute: Callable[[Decoded], bytes | Facts] = field(compare=False)
    dtype: np.dtype = field(compare=False, default=np.dtype([]))
    scanned: tuple[str, ...] = field(compare=False, default=())
    """The fields of `dtype` that queries scan as they are. Each becomes a packed array."""
    model: ModelSpec | None = field(compare=False, default=None)
    deferred: bool = field(compare=False, default=False)
    """It is slow, so `index` computes it last, once the library can be searched."""
    forerunner: "Descriptor | None" = field(compare=False, default=None)
    """A quick one, from which it is estimated until then."""


Described = Mapping[Descriptor, bytes | Facts]


class Recipe(NamedTuple):
    """How the search index makes a space of short vectors out of one descriptor."""

    descriptor: Descriptor
    numbers: Callable[[np.ndarray], np.ndarray]
    """From the descriptor's records to (pictures, numbers) float32."""
    dimensions: int
    whitening: float = 0
    """From 0 to 1: how far the rare directions are raised to the level of the common ones."""
    keeps_length: bool = False
    """Whether it serves for dot products, and not for cosines."""
    discriminant: bool = False
    """Whether the directions in which near neighbors differ count less."""


Shares = Mapping[str, float]
"""A measure of likeness: the weighted mean of the cosines in some spaces."""


@dataclass(frozen=True)
class Scheme:
    """All that an index with a given model computes, and offers to compare by."""

    descriptors: tuple[Descriptor, ...]
    recipes: Mapping[str, Recipe]
    measures: tuple[tuple[str, Shares], ...]
    """The first whose spaces are ready is the default, and the first of a name is meant by it."""

    @property
    def immediate(self) -> list[Descriptor]:
        """The descriptors that a picture gets as soon as it is read."""
        return [descriptor for descriptor in self.descriptors if not descriptor.deferred]


def decode_for(wanted: Iterable[Descriptor], source: "Source", name: str) -> Decoded:
    """Open a picture once, at the size that all these descriptors need."""
    from imgsom.images.decode import decode, read_metadata  # loads Pillow

    if not (side := max(descriptor.side for descriptor in wanted)):
        return Decoded(read_metadata(source, name=name))
    picture = decode(source, side, name=name, with_numba=True)
    return Decoded(picture.metadata, picture)


def _facts(decoded: Decoded) -> Facts:
    metadata = decoded.metadata
    return Facts(metadata.taken_at, metadata.camera, metadata.present, metadata.keywords)


def _look(decoded: Decoded) -> bytes:
    return decoded.square.look()


def _fingerprint(decoded: Decoded) -> bytes:
    return decoded.square.fingerprint()


def _appraisal(decoded: Decoded) -> bytes:
    return decoded.square.appraisal()


def _embedding(model: ModelSpec, decoded: Decoded) -> bytes:
    """Only its direction matters, so it can fill the range of a byte."""
    vector = load_encoder(model).encode(decoded.picture)
    return np.rint(vector * (127 / max(np.abs(vector).max(), 1e-12))).astype(np.int8).tobytes()


FACTS = Descriptor("facts", "1", 0, _facts)
APPEARANCE = Descriptor("look", "1", WORKING_SIDE, _look, LOOK, ("palette",))
FINGERPRINT = Descriptor("fingerprint", "1", WORKING_SIDE, _fingerprint, np.dtype(("u1", 1028)))

# What pictures are chosen by: the severity of each flaw, and the colors of the foreground.
FLAWS = ("blurred", "dark", "bright", "blank")
APPRAISAL_RECORD = np.dtype([("flaws", "<f2", len(FLAWS)), ("foreground", PALETTE_ENTRY, 16)])
APPRAISAL = Descriptor(
    "appraisal", "1", WORKING_SIDE, _appraisal, APPRAISAL_RECORD, ("flaws", "foreground")
)

GENERATION5 = "generation5"  # the one measure that compares raw numbers, by their distance
SEMANTIC, WORDS = "semantic", "words"  # the spaces that words steer in, and search in
MEASURE_NAMES = ("look", "layout", "color", "subject", "blend", GENERATION5)


def scheme_for(model: ModelSpec | None) -> Scheme:
    descriptors = [FACTS, APPEARANCE, FINGERPRINT, APPRAISAL]
    recipes = {
        "look": Recipe(APPEARANCE, partial(joined, WEIGHTS["look"]), 128, whitening=0.1),
        "layout": Recipe(APPEARANCE, partial(joined, WEIGHTS["layout"]), 64),
        "color": Recipe(APPEARANCE, partial(joined, WEIGHTS["color"]), 64),
    }
    measures: list[tuple[str, Shares]] = [(name, {name: 1}) for name in (*recipes, GENERATION5)]
    if model:
        # A model tells the kind of thing, so beside it `look` serves best for what is rare.
        recipes["whitened look"] = recipes["look"]._replace(whitening=0.6, discriminant=True)
    subject = None
    if quick := model.forerunner if model and model.reads_text else model:
        descriptors.append(subject := _of_model("subject", quick))
        recipes["subject"] = Recipe(subject, unit, 96, whitening=0.1, discriminant=True)
        blend = {"subject": 0.71, "whitened look": 0.29}
        measures[:0] = ("blend", blend), ("subject", {"subject": 1})
    if model and model.reads_text:
        descriptors.append(
            slow := replace(_of_model(SEMANTIC, model), deferred=True, forerunner=subject)
        )
        recipes[SEMANTIC] = Recipe(slow, unit, 128, discriminant=True)
        recipes[WORDS] = Recipe(slow, unit, 256, keeps_length=True)
        both = {SEMANTIC: 0.72, "subject": 0.28} if subject else {SEMANTIC: 1.0}
        blend = {name: 0.9 * share for name, share in both.items()} | {"whitened look": 0.1}
        measures[:0] = ("blend", blend), ("subject", both)
    return Scheme(tuple(descriptors), recipes, tuple(measures))


def _of_model(name: str, model: ModelSpec) -> Descriptor:
    dtype = np.dtype(("i1", model.dimensions))
    return Descriptor(
        name, model.identity, model.size, partial(_embedding, model), dtype, (), model
    )
