"""The routes, the front end and the guard, put together."""

import mimetypes
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles

from imgsom.library import Library
from imgsom.system import cache_folder
from imgsom.web import copies, naming, pictures, search, status
from imgsom.web.guard import Guard
from imgsom.web.indexer import Indexer
from imgsom.web.outside import Outside
from imgsom.web.protocol import STATUSES, failure
from imgsom.web.review import Review
from imgsom.web.thumbnails import Thumbnails

STATIC = Path(__file__).with_name("static")


def create_app(library: Library, indexer: Indexer, token: str) -> FastAPI:
    # The Windows registry may call scripts plain text, and a browser runs no such module.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(openapi_url=None, lifespan=_lifespan)
    app.state.library = library
    app.state.thumbnails = Thumbnails(cache_folder() / "thumbnails")
    app.state.indexer = indexer
    app.state.folders = []
    app.state.outside = Outside()
    app.state.review = Review(library)
    for routes in (pictures, status, search, naming, copies):
        app.include_router(routes.router, prefix="/api")
    app.get("/")(_page)
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind, code in STATUSES.items():
        app.exception_handler(kind)(partial(_refused, code))
    app.exception_handler(RequestValidationError)(_malformed)
    app.add_middleware(Guard, token=token)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with ThreadPoolExecutor() as pool:
        pool.submit(app.state.library.map)  # only to load what it needs, while the browser starts
        yield


async def _page() -> Response:
    return FileResponse(STATIC / "index.html")


async def _refused(code: int, _: Request, error: Exception) -> Response:
    return failure(code, str(error))


async def _malformed(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return failure(400, f"{' '.join(map(str, first['loc']))}: {first['msg']}.")
