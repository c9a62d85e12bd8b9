"""Keeping converted models on disk, a folder each, and noticing when one is spoiled."""

import hashlib
import json
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

import xxhash

from imgsom.errors import ModelError
from imgsom.models.originals import sha256_of
from imgsom.models.spec import BuiltIn, ModelSpec
from imgsom.records import Progress
from imgsom.system import cache_folder

_MANIFEST = "manifest.json"


def model_folder(model: BuiltIn) -> Path:
    return cache_folder() / f"{model.spec.name}-{model.spec.recipe}"


def converted(
    model: BuiltIn, part: str, originals: Callable[[], Mapping[str, Path]], progress: Progress
) -> Path:
    """The model's folder, made from `originals()` if need be.

    The files whose names start with `part` are checked in full, and the others by their size.
    """
    folder = model_folder(model)
    if _is_intact(folder, part):
        return folder
    from filelock import FileLock

    draft = folder.with_suffix(".draft")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if _is_intact(folder, part):  # another process made it meanwhile
                return folder
            try:
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                stage = f"Converting {model.spec.name}"
                model.convert(originals(), draft, lambda *steps: progress(stage, *steps))
                _write_manifest(draft)
                shutil.rmtree(folder, ignore_errors=True)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise ModelError(
            f"Cannot store the model in {folder.parent}: {error.strerror}. "
            "Mend that, or set IMGSOM_CACHE to another folder."
        ) from error
    return folder


def single_file(spec: ModelSpec) -> Path | None:
    """Release 0.1 kept a model as one file named after its hash, and did not keep the originals."""
    files = cache_folder().glob(f"{spec.name}-{spec.recipe}-*.onnx")
    return next((path for path in files if path.stem.endswith(sha256_of(path)[:16])), None)


def _write_manifest(folder: Path) -> None:
    files = {path.name: (path.stat().st_size, _checksum(path)) for path in folder.iterdir()}
    (folder / _MANIFEST).write_text(json.dumps(files), encoding="utf-8")


def _is_intact(folder: Path, part: str) -> bool:
    try:
        return all(
            (folder / name).stat().st_size == size
            and (not name.startswith(part) or _checksum(folder / name) == checksum)
            for name, (size, checksum) in json.loads((folder / _MANIFEST).read_bytes()).items()
        )
    except (OSError, ValueError):
        return False


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()
