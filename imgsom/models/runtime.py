"""Starting ONNX Runtime: quiet, without telemetry, and on the caller's thread."""

import os
from typing import Any

_FATAL_ONLY = 4


def start_session(path: str | os.PathLike[str]) -> Any:
    """Threads may share the session. A picture a core is faster than all cores on one picture."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    return onnxruntime.InferenceSession(
        os.fspath(path), options, ["CPUExecutionProvider"], enable_fallback=False
    )
