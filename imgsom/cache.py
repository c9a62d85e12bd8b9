"""Where imgsom keeps what it can make again: the assembled model, and thumbnails."""

import os
from pathlib import Path


def cache_folder() -> Path:
    import platformdirs  # not at the top: no query needs it

    chosen = os.environ.get("IMGSOM_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("imgsom", False)
