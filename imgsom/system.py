"""What the machine offers: its cores, and a folder for what can be made again."""

import os
from pathlib import Path


def cache_folder() -> Path:
    import platformdirs  # not at the top: no query needs it

    chosen = os.environ.get("IMGSOM_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("imgsom", False)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
