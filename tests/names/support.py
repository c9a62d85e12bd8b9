import shutil
import subprocess

import pytest


def names_of(library, picture):
    return [f"{name.name} {name.source}" for name in library.whatis(picture).labels]


def exiftool(*arguments):
    if not shutil.which("exiftool"):
        pytest.skip("needs exiftool")
    return subprocess.run(["exiftool", *arguments], capture_output=True, check=True).stdout
