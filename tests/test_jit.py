import os

from tests.support import FIXTURES, run_process


def test_compiling_is_announced_and_happens_once(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (run_process("features", FIXTURES / "cat-1.jpg", env=environment) for _ in "12")
    assert first.stderr.count("Compiling") == 1
    assert (second.stderr, second.stdout) == ("", first.stdout)
