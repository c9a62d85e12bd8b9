"""The errors that imgsom raises on purpose. Each message names the cause and the next step."""

from collections.abc import Iterator


class ImgsomError(Exception):
    """The root of every error that a user can cause and mend."""


class UsageError(ImgsomError, ValueError):
    """An argument that can never work, such as a color that does not parse."""


class DatabaseError(ImgsomError):
    """The index is missing, foreign, too new, busy, damaged or cannot be written."""


class DamagedIndexError(DatabaseError):
    """Some of the index's bytes are not what was written."""

    def __init__(self, path: object, part: str) -> None:
        super().__init__(f"{path} is damaged, in {part}. Repair it with: imgsom index")


class IndexChangedError(DatabaseError):
    """Another program has replaced what a long job was working from."""

    def __init__(self, path: object) -> None:
        super().__init__(f"Another program changed {path} meanwhile. Run the command again.")


class PictureError(ImgsomError):
    """A file cannot be read as a picture."""

    def __init__(self, name: str, reason: str, *, transient: bool = False) -> None:
        super().__init__(f"Cannot read {name}: {reason}")
        self.reason = reason
        # A transient failure lies outside the file's bytes, so the next run tries again.
        self.transient = transient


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


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and then what led to it. Libraries wrap the errors of those beneath them."""
    while error:
        yield error
        error = error.__cause__ or error.__context__


def is_from_ctrl_c(error: BaseException | None) -> bool:
    """It may arrive as the cause of another error, such as that of a broken import."""
    return any(isinstance(cause, KeyboardInterrupt) for cause in causes(error))
