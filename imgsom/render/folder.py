"""Results as a folder of copies. Nothing that is there is ever replaced."""

import os
import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from imgsom.errors import ImgsomError, PictureError
from imgsom.identity import hash_file, open_steady, reason_for
from imgsom.records import CopyReport, Progress, Skipped


def copy_files(paths: Sequence[Path], folder: Path, progress: Progress) -> CopyReport:
    """A file whose name is taken by another gets a number. One that is there already is left."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        why = "it is not a folder" if os.path.lexists(folder) else reason_for(error)
        raise ImgsomError(f"Cannot copy to {folder}: {why}.") from error
    report, namesakes = CopyReport([], [], []), dict[str, _Namesakes]()
    for done, source in enumerate(paths, 1):
        if source.name not in namesakes:
            namesakes[source.name] = _Namesakes(folder / source.name)
        try:
            if twin := namesakes[source.name].twin_of(source):
                report.present.append(twin)
            else:
                report.copied.append(_copy(source, namesakes[source.name].free))
        except PictureError as error:
            report.skipped.append(Skipped(source, error.reason))
        except OSError as error:
            report.skipped.append(Skipped(source, f"cannot write its copy: {reason_for(error)}"))
        progress("Copying", done, len(paths))
    return report


class _Namesakes:
    """The files a.jpg, a-2.jpg, a-3.jpg and so on in the folder. Each is read once at most."""

    def __init__(self, first: Path) -> None:
        self.free = self._first = first
        self._count = 0
        self._by_hash: dict[str, Path] = {}

    def twin_of(self, source: Path) -> Path | None:
        """The one with the same bytes, if any. This also moves `free` past all that exist."""
        while os.path.lexists(self.free):
            with suppress(PictureError):
                self._by_hash.setdefault(hash_file(self.free), self.free)
            self._count += 1
            self.free = self._first.with_stem(f"{self._first.stem}-{self._count + 1}")
        return self._by_hash.get(hash_file(source)) if self._by_hash else None


def _copy(source: Path, target: Path) -> Path:
    """The copy gets its name only when it is whole."""
    draft = target.with_name(f".imgsom-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as copy:
            with suppress(OSError):  # first, so that a private picture is never open to others
                shutil.copymode(source, draft)
            with open_steady(source) as (file, status):
                shutil.copyfileobj(file, copy)
        with suppress(OSError):
            os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))
        target.touch(exist_ok=False)  # fails if another program has taken the name meanwhile
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()
    return target
