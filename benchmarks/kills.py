"""Kill `index`, `train` and `label` at random moments, and check the index after each.

    python -m benchmarks.kills FOLDER [--kills 100]

Half get SIGKILL and half Ctrl-C. `index` commits ten times a second here, so that many kills land
inside a transaction.
"""

import argparse
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from random import Random

from benchmarks.measuring import print_table
from imgsom import Library

PATIENCE_SECONDS = 60
# It says when its imports are done, so that kills fall on the work and not on the start-up.
COMMAND = [
    sys.executable,
    "-c",
    "import sys, imgsom.cli.upkeep, imgsom.features.description, imgsom.indexing.run;"
    "imgsom.indexing.run.COMMIT_SECONDS = 0.1;"
    "imgsom.cli._arguments = lambda: print(flush=True) or sys.argv[1:]; imgsom.cli.main()",
]


def interrupt(arguments: list, after: float | None, how: int = signal.SIGKILL) -> tuple[int, float]:
    """Run a command, and signal it after some seconds. Returns its status and its duration."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes) as process:
        process.stdout.readline()
        start = time.perf_counter()
        with suppress(subprocess.TimeoutExpired):
            process.wait(after)
        process.send_signal(how)
        try:
            errors = process.communicate(timeout=PATIENCE_SECONDS)[1]
        finally:
            process.kill()
    assert "Traceback" not in errors, errors
    return process.returncode, time.perf_counter() - start


def check(path: Path) -> int:
    """Make sure that the index is sound and answers, and count its pictures."""
    if not path.exists():
        return 0
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
    with Library(path) as library:
        if not path.stat().st_size or library.info().map is None:
            return 0  # killed before the first batch
        found = library.search()
        assert len(found) == library.info().pictures == sum(cell.count for cell in library.map())
        assert library.similar(found[-1].path.read_bytes())[0].score == 1
        return len(found)


def torment(folder: Path, scratch: Path, kills: int) -> Counter:
    random, whole, partial = Random(0), scratch / "whole.db", scratch / "partial.db"
    durations = {"index": interrupt(["index", folder, "--db", whole], None)[1]}
    with Library(whole) as library:
        paths = [match.path for match in library.search()]
    sheet, outcomes = scratch / "sheet.csv", Counter()
    commands = {
        "index": ["index", folder, "--db", partial],
        "train": ["train", "--seed", 1, "--db", whole],
        "label": ["label", "--from", sheet, "--db", whole],
    }

    def write_sheet(name: str) -> None:
        sheet.write_text("path,label\n" + "".join(f'"{path}",{name}\n' for path in paths))

    write_sheet("first")
    durations |= {name: interrupt(commands[name], None)[1] for name in ("label", "train")}
    for number in range(kills):
        name = ("index", "train", "index", "label")[number % 4]
        how = random.choice([signal.SIGKILL, signal.SIGINT])
        write_sheet(f"name {number}")
        status = 0
        while status == 0:  # it finished first, so try an earlier moment
            if name == "index":
                partial.unlink(missing_ok=True)
            status, _ = interrupt(commands[name], random.uniform(0, durations[name]), how)
        outcomes[name, how.name] += 1
        if name == "index":
            kept = check(partial)
            with Library(partial) as library:
                report = library.index(folder)
            assert (report.unchanged, report.added) == (kept, len(paths) - kept)
        else:
            assert check(whole) == len(paths)
            with Library(whole) as library:  # the whole sheet or none of it
                (only,) = {match.label for match in library.search()}
                assert only is not None
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kills", type=int, default=100)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = torment(arguments.folder, Path(scratch), arguments.kills)
    rows = [[*key, count] for key, count in sorted(outcomes.items())]
    print_table("Kills after which every check passed", ["Command", "Signal", "Kills"], rows)


if __name__ == "__main__":
    main()
