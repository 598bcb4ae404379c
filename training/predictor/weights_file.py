"""The predictor as an ONNX file."""

import base64
import tempfile
import zlib
from pathlib import Path

import onnx
import torch

from ...reconstruction.onnx_sessions import PREDICTOR_KEY
from ...reconstruction.predictor.inference import REFINER_KEY, PredictorInfo
from ...storage.files import move_file, remove_files, reporting_write_errors, write_file
from ..network.weights_file import trace_into, traced
from .model import PredictorNetwork

MAX_ONE_FILE_BYTES = 1.9e9
"""An ONNX file holds 2 GB. Stable Diffusion has more, so its tensors go into a file beside it."""


def save_predictor(network: PredictorNetwork, about: PredictorInfo, path: Path) -> None:
    refiner = traced(network.refiner, {"planes": torch.ones(1, 8, 8, 7)}, "dolp", [1, 2], True)
    light = {"light": torch.ones(1, about.size_px, about.size_px, 3)}
    with reporting_write_errors(path), tempfile.TemporaryDirectory("", ".", path.parent) as work:
        scratch = Path(work, path.name)
        trace_into(str(scratch), network, light, "coarse", [], folded=True)
        model = onnx.load_model(scratch)
        described = {PREDICTOR_KEY: about.model_dump_json()}
        onnx.helper.set_model_props(
            model, described | {REFINER_KEY: base64.b64encode(refiner).decode()}
        )
        older, tensors = set(path.parent.glob(f"{path.name}.*.data")), model.graph.initializer
        if sum(tensor.ByteSize() for tensor in tensors) > MAX_ONE_FILE_BYTES:
            # Named after its content, so that no graph is ever read with another one's tensors.
            checksum = zlib.crc32(str([zlib.crc32(one.raw_data) for one in tensors]).encode())
            data = path.with_name(f"{path.name}.{checksum:08x}.data")
            onnx.save_model(model, scratch, save_as_external_data=True, location=data.name)
            move_file(Path(work, data.name), data)
            older.discard(data)
        write_file(path, model.SerializeToString(), True)
        remove_files(*older)
