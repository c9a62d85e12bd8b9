"""The errors that imgsom raises on purpose. Each message names the cause and the next step."""


class ImgsomError(Exception):
    """The root of every error that a user can cause and mend."""


class UsageError(ImgsomError, ValueError):
    """An argument that can never work, such as a color that does not parse."""


class DatabaseError(ImgsomError):
    """The index is missing, foreign, too new, busy, damaged or cannot be written."""


class PictureError(ImgsomError):
    """A file cannot be read as a picture."""

    def __init__(self, name: str, reason: str, *, passing: bool = False) -> None:
        super().__init__(f"Cannot read {name}: {reason}")
        self.reason = reason
        # A passing failure lies outside the file's bytes, so the next run tries again.
        self.passing = passing


class FolderError(ImgsomError):
    """A folder to index is missing, unreadable or has no pictures."""


class LabelError(ImgsomError):
    """A name is unknown, or a sheet of labels cannot be applied."""


class MapChangedError(LabelError):
    """The map was trained again between showing a neuron and naming it."""


class ClusterError(ImgsomError):
    """A Dask scheduler or one of its workers cannot do the job."""


class ModelError(ImgsomError):
    """The subject model is not installed, cannot be fetched or does not fit."""
