"""Getting a model's published files: from the Hugging Face cache, the hub, or the user's folder."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from imgsom.errors import ModelError
from imgsom.models.spec import BUILT_IN, BuiltIn, Original
from imgsom.records import Progress

_MEGABYTE = 1_000_000

logger = logging.getLogger(__name__)


def model_in(folder: Path) -> BuiltIn:
    """The model whose files lie in a folder, to judge by their names and sizes."""
    for model in BUILT_IN.values():
        if all(_has_size(folder / original.name, original) for original in model.originals):
            return model
    wanted = "; or ".join(
        " and ".join(f"{file.name} ({_megabytes(file.size):,} MB)" for file in model.originals)
        + f" from {model.repository}"
        for model in BUILT_IN.values()
    )
    raise ModelError(f"{folder} holds no whole model that imgsom knows. It needs {wanted}.")


def from_folder(model: BuiltIn, folder: Path) -> dict[str, Path]:
    for original in model.originals:
        if not _is_intact(folder / original.name, original):
            raise ModelError(
                f"{folder / original.name} is damaged, or is another version: its hash is wrong. "
                f"Get it again from {model.repository} at revision {model.commit}."
            )
    return {original.name: folder / original.name for original in model.originals}


def from_hub_cache(model: BuiltIn) -> dict[str, Path]:
    """Those of the files that are there, and intact."""
    from huggingface_hub import try_to_load_from_cache

    found = {}
    for original in model.originals:
        path = try_to_load_from_cache(model.repository, original.name, revision=model.commit)
        if isinstance(path, str) and _is_intact(Path(path), original):
            found[original.name] = Path(path)
    return found


def from_hub(model: BuiltIn, progress: Progress) -> dict[str, Path]:
    """Download whatever the Hugging Face cache lacks."""
    found = from_hub_cache(model)
    missing = [original for original in model.originals if original.name not in found]
    if not missing:
        return found
    done, total = 0, sum(original.size for original in missing)

    def count(size: int) -> None:
        nonlocal done
        done += size
        progress(f"Downloading {model.spec.name} (MB)", _megabytes(done), _megabytes(total))

    with _client_settings():
        _check_hub_and_disk(model, total)
        logger.info(
            "Downloading %s (%s MB) from the Hugging Face hub. This happens once.",
            *(model.repository, f"{_megabytes(total):,}"),
        )
        count(0)
        return found | {original.name: _download(model, original, count) for original in missing}


@contextmanager
def _client_settings() -> Iterator[None]:
    """No telemetry, no chatter, and plain HTTP, where Xet's buffers grow with the machine's memory.

    The client has these only as globals, which a program that uses it too gets back afterwards.
    """
    from huggingface_hub import constants

    log = logging.getLogger("huggingface_hub")
    before = constants.HF_HUB_DISABLE_TELEMETRY, constants.HF_HUB_DISABLE_XET, log.level
    constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_XET = True
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY, constants.HF_HUB_DISABLE_XET, level = before
        log.setLevel(level)


def _check_hub_and_disk(model: BuiltIn, size: int) -> None:
    """Fail now, in one line, where the client would try again for long or stop halfway."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url

    cache = Path(constants.HF_HUB_CACHE)
    try:
        url = hf_hub_url(model.repository, model.originals[0].name, revision=model.commit)
        get_hf_file_metadata(url, token=False, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        cache.mkdir(parents=True, exist_ok=True)
        free = shutil.disk_usage(cache).free
    except Exception as error:  # The client passes on the errors of several transports.
        raise _failure(model, error) from error
    if free < size:
        raise ModelError(
            f"Cannot download {model.repository}: it takes {_megabytes(size):,} MB, and {cache} "
            f"has {_megabytes(free):,} MB free. Make room, or set HF_HOME to another folder."
        )


def _download(model: BuiltIn, original: Original, count: Callable[[int], None]) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            count(int(n or 0))

    try:
        path = hf_hub_download(
            model.repository,
            original.name,
            revision=model.commit,
            token=False,
            force_download=True,  # what the cache holds under that name, if anything, is damaged
            tqdm_class=Bar,
        )
    except Exception as error:
        raise _failure(model, error) from error
    if not _is_intact(Path(path), original):
        raise ModelError(
            f"The download of {original.name} from {model.repository} has the wrong hash. "
            "Try again, and check any proxy or mirror."
        )
    return Path(path)


def _failure(model: BuiltIn, error: BaseException) -> ModelError:
    from huggingface_hub import constants, errors

    # The client wraps what went wrong in errors that say less.
    while type(error) in {ValueError, errors.LocalEntryNotFoundError} and error.__cause__:
        error = error.__cause__
    by_folder = "or give --model a folder that holds its files"
    if isinstance(error, errors.OfflineModeIsEnabled):
        cause = f"HF_HUB_OFFLINE is set, and it is not in the cache. Unset that, {by_folder}"
    elif isinstance(error, errors.HfHubHTTPError):
        answer = f"{error.response.status_code} {error.response.reason_phrase}".strip()
        cause = f"{constants.ENDPOINT} answered {answer}. Try again later, {by_folder}"
    elif isinstance(error, errors.FileMetadataError):
        cause = f"{constants.ENDPOINT} does not answer like the hub. Check any proxy, {by_folder}"
    elif isinstance(error, OSError) and error.strerror:
        cause = (
            f"{constants.HF_HUB_CACHE} cannot be written ({error.strerror}). "
            "Mend that, or set HF_HOME to another folder"
        )
    else:
        reason = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        cause = (
            f"the connection to {constants.ENDPOINT} failed ({reason}). "
            f"Check the network and try again, {by_folder}"
        )
    return ModelError(f"Cannot download {model.repository}: {cause}.")


def _has_size(path: Path, original: Original) -> bool:
    return path.is_file() and path.stat().st_size == original.size


def _is_intact(path: Path, original: Original) -> bool:
    return _has_size(path, original) and sha256_of(path) == original.sha256


def sha256_of(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in paths:
        try:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        except OSError as error:
            raise ModelError(f"Cannot read {path}: {error.strerror}. Check the file.") from error
    return digest.hexdigest()


def _megabytes(size: int) -> int:
    return round(size / _MEGABYTE)
