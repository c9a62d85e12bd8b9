"""Ways to run the command line from a test."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from imgsom.cli import main

FIXTURES = Path(__file__).parent.parent / "fixtures"
FIXTURE_COUNT = len(list(FIXTURES.glob("*.jpg")))
COMMAND = [sys.executable, "-m", "imgsom"]


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str


class Imgsom:
    def __init__(self, monkeypatch, capture):
        self._monkeypatch, self._capture = monkeypatch, capture

    def __call__(self, *arguments):
        self._monkeypatch.setattr(sys, "argv", ["imgsom", *map(str, arguments)])
        self._capture.readouterr()
        status = 0
        try:
            main()
        except SystemExit as exit:
            status = exit.code or 0
        return Result(status, *map(os.fsdecode, self._capture.readouterr()))

    def json(self, *arguments):
        result = self(*arguments, "--format", "json")
        assert result.status == 0, result.stderr
        return json.loads(result.stdout)

    def error(self, *arguments, status=1):
        """The one line with which the command fails."""
        result = self(*arguments)
        assert (result.status, result.stdout) == (status, ""), result
        (line,) = result.stderr.splitlines()
        return line


def run_process(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
