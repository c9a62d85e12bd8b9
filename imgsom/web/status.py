"""Routes for the library as a whole: whether it has changed, what it has, and indexing it."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Response

from imgsom.color import FAMILIES
from imgsom.errors import UsageError
from imgsom.identity import is_online
from imgsom.models import BUILT_IN, BuiltIn
from imgsom.system import usable_cores
from imgsom.web.guard import LARGEST_UPLOAD
from imgsom.web.indexer import Indexer
from imgsom.web.protocol import MOST_EXAMPLES, MOST_RESULTS, Shared, reply, shared
from imgsom.web.review import Review

MOST_SKIPPED = 200

router = APIRouter()
Folders = Annotated[list[Path], shared("folders")]  # as `info` last saw them
Jobs = Annotated[Indexer, shared("indexer")]


def _offline(folders: Folders) -> list[int]:
    return [number for number, folder in enumerate(folders) if not is_online(folder)]


Offline = Annotated[list[int], Depends(_offline)]
Reviewed = Annotated[Review, shared("review")]


@router.get("/status")
def status(library: Shared, offline: Offline, indexer: Jobs, review: Reviewed) -> Response:
    """The page asks every second, and asks all else again when the version is another."""
    job = indexer.job  # first, so that a job that has ended is in the version
    version = str([*library.changes(), offline])
    return reply({"version": version, "job": job, "moving": review.moving})


@router.get("/info")
def info(library: Shared, folders: Folders) -> Response:
    about = library.info()
    folders[:] = [folder.path for folder in about.folders]
    return reply(
        {
            "database": about.database,
            "pictures": about.pictures,
            "folders": about.folders,
            "skipped": about.skipped[:MOST_SKIPPED],
            "skipped_count": len(about.skipped),
            "model": about.model,
            "reads_words": about.reads_words,
            "estimated": about.estimated,
            "names": library.names(),
            "cameras": library.cameras(),
            "colors": {name: family.typical for name, family in FAMILIES.items()},
            "models": [_offer(model, about.distinct) for model in BUILT_IN.values()],
            "limits": {
                "upload": LARGEST_UPLOAD,
                "examples": MOST_EXAMPLES,
                "results": MOST_RESULTS,
            },
        }
    )


@router.post("/index")
def index(indexer: Jobs, model: Annotated[str | None, Body(embed=True)] = None) -> Response:
    """Nothing is downloaded but by this request, with a model."""
    if model is not None and model not in BUILT_IN:
        raise UsageError(f"Choose the model {' or '.join(BUILT_IN)}.")
    indexer.start(model=model)
    return reply({})


@router.delete("/index")
def stop(indexer: Jobs) -> Response:
    indexer.stop()
    return reply({})


def _offer(model: BuiltIn, pictures: int) -> dict[str, object]:
    forerunner = model.spec.forerunner
    parts = [model, BUILT_IN[forerunner.name]] if forerunner else [model]
    return {
        "name": model.spec.name,
        "reads_words": model.spec.reads_text,
        "bytes": sum(part.download_bytes for part in parts),
        "seconds": sum(pictures / part.rate for part in parts) / usable_cores(),
    }
