"""Fetching MobileNet's weights once, and keeping the assembled model on disk."""

import hashlib
import logging
import tempfile
from contextlib import suppress
from pathlib import Path

from imgsom.errors import ModelError
from imgsom.system import cache_folder

REPOSITORY = "timm/mobilenetv3_large_100.ra_in1k"
COMMIT = "96f46a1c52932f27492dff66c72378eb99b443a7"
WEIGHTS_SHA256 = "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85"
# Raise this with any change to the numbers that a picture gets: old vectors no longer compare.
RECIPE = 1

_WEIGHTS = "model.safetensors"
_PATIENCE_SECONDS = 10
_PREFIX = f"mobilenet-{RECIPE}-"

logger = logging.getLogger(__name__)


def cached_mobilenet() -> bytes:
    """The ONNX model. A cached file is named after its own hash, so a spoiled one is made anew."""
    folder = cache_folder()
    with suppress(OSError):
        for path in folder.glob(f"{_PREFIX}*.onnx"):
            model = path.read_bytes()
            if path.name == _file_name(model):
                return model

    from safetensors.numpy import load

    from imgsom.models.mobilenet import assemble

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            model = assemble(load(_fetch_weights(scratch)))
            draft = Path(scratch, _file_name(model))
            draft.write_bytes(model)
            draft.replace(folder / draft.name)
    except OSError as error:
        raise ModelError(
            f"Cannot store the model in {folder}: {error.strerror}. "
            "Set IMGSOM_CACHE to a folder that you can write to."
        ) from error
    return model


def _file_name(model: bytes) -> str:
    return f"{_PREFIX}{hashlib.sha256(model).hexdigest()[:16]}.onnx"


def _fetch_weights(folder: str) -> bytes:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.utils.tqdm import disable_progress_bars

    constants.HF_HUB_DISABLE_TELEMETRY = True
    disable_progress_bars("huggingface_hub")
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    logger.info("Downloading %s (22 MB) from the Hugging Face hub. This happens once.", REPOSITORY)
    try:
        # Without a network this fails at once, where the download would try again for 20 seconds.
        url = hf_hub_url(REPOSITORY, _WEIGHTS, revision=COMMIT)
        get_hf_file_metadata(url, token=False, timeout=_PATIENCE_SECONDS)
        path = hf_hub_download(REPOSITORY, _WEIGHTS, revision=COMMIT, local_dir=folder, token=False)
    except Exception as error:  # The client passes on the errors of several transports.
        raise ModelError(
            f"Cannot download {REPOSITORY} from the Hugging Face hub. "
            "Check the network and try again; it is needed only once."
        ) from error
    weights = Path(path).read_bytes()
    if hashlib.sha256(weights).hexdigest() != WEIGHTS_SHA256:
        raise ModelError(f"The download of {REPOSITORY} has the wrong hash. Try again.")
    return weights
