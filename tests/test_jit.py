import os
import subprocess
import sys

from tests.support import FIXTURES, run_process


def test_compiling_is_announced_and_happens_once(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (run_process("features", FIXTURES / "cat-1.jpg", env=environment) for _ in "12")
    assert first.stderr.count("Compiling") == 1
    assert (second.stderr, second.stdout) == ("", first.stdout)


def test_a_cache_that_a_power_cut_left_broken_is_made_anew(tmp_path):
    script = tmp_path / "kernels.py"
    script.write_text(
        "from imgsom.jit import kernel\n"
        + "".join(f"@kernel\ndef add{n}(x): return x + {n}\nprint(add{n}(1))\n" for n in range(3))
    )
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(tmp_path),
        "PYTHONPATH": str(FIXTURES.parent),
    }
    subprocess.check_output([sys.executable, script], env=environment)
    empty, zeroed, short = map(next, map(tmp_path.rglob, ["*0-*.nbi", "*1-*.nbc", "*2-*.nbi"]))
    empty.write_bytes(b"")
    zeroed.write_bytes(bytes(zeroed.stat().st_size))
    short.write_bytes(short.read_bytes()[:2])
    assert (
        subprocess.check_output([sys.executable, script], env=environment).split()
        == b"1 2 3".split()
    )


INTERRUPTED_LOAD = """
import signal, threading
from numba.core import event
from imgsom.jit import kernel

class CtrlC(event.Listener):
    on_start = on_end = lambda *_: signal.raise_signal(signal.SIGINT)

@kernel
def double(x): return 2 * x

try:
    with event.install_listener("numba:llvm_lock", CtrlC()):
        double(1)
except KeyboardInterrupt:
    worker = threading.Thread(target=lambda: print(double(1.5)))
    worker.start()
    worker.join()
"""


def test_ctrl_c_while_a_kernel_loads_leaves_no_lock_held():
    output = subprocess.check_output([sys.executable, "-c", INTERRUPTED_LOAD], timeout=60)
    assert output.split() == [b"3.0"]
