"""Ways to run the command line from a test."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import onnx
import pytest
from PIL import Image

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


def run_process(*arguments, prefix=(), **options):
    command = [*prefix, *COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def run_unprivileged(*arguments):
    """Run the command line bound by file permissions, which root otherwise ignores."""
    if os.name != "posix" or (os.geteuid() == 0 and not shutil.which("setpriv")):
        pytest.skip("file permissions cannot be enforced here")
    drop = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
    return run_process(*arguments, prefix=drop if os.geteuid() == 0 else ())


def names(matches):
    return [match.path.name for match in matches]


def group(path):
    """The photo that a sample picture was cut from."""
    return Path(path).name.split("-")[0]


def save_crops(folder, count, seed=0):
    """Fill a folder with small, distinct crops of the sample pictures, named like them."""
    folder.mkdir(parents=True, exist_ok=True)
    random = Random(seed)
    sources = [
        (group(path), Image.open(path).convert("RGB")) for path in sorted(FIXTURES.glob("*-1.jpg"))
    ]
    for number in range(count):
        name, image = sources[number % len(sources)]
        left, top = (random.uniform(0, 0.3) * side for side in image.size)
        box = left, top, left + 0.7 * image.width, top + 0.7 * image.height
        image.resize((160, 140), box=box).save(folder / f"{name}-{seed}x{number}.jpg", quality=90)
    return folder


def save_encoder(path, seed):
    """Random filters, averaged over the picture."""
    weights = np.random.default_rng(seed).standard_normal((24 + seed, 3, 4, 4)).astype(np.float32)
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        "encoder (float[1,3,32,32] x) => (float[1,C,1,1] y)"
        "{ filtered = Conv(x, w) \n active = Relu(filtered) \n y = GlobalAveragePool(active) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, path)
    return path
