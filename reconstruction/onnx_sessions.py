"""Opening trained networks with ONNX Runtime."""

from pathlib import Path
from typing import Any

RIG_KEY, PREDICTOR_KEY = "stokeslab", "stokeslab_predictor"
"""The metadata under which each kind of weights describes itself."""


def session_of(model: bytes | Path, threads: int = 0, pooled: bool = False) -> Any:
    """An ONNX Runtime session. `pooled` memory is quicker to reuse, but is kept between runs."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.enable_cpu_mem_arena = 4, pooled
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def run_and_release(session: Any, inputs: dict[str, Any]) -> Any:
    """The first output of a `pooled` session, which then gives its memory back."""
    import onnxruntime

    options = onnxruntime.RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    return session.run(None, inputs, options)[0]
