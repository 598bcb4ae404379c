"""A network to and from its ONNX file, which keeps PyTorch's names so that it can be trained on."""

import io
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from ...core.errors import InputError
from ...reconstruction.onnx_sessions import RIG_KEY
from ...reconstruction.rig.network.features import PLANES, RAY_STEP_PX, RIG_CHANNELS
from ...reconstruction.rig.network.inference import GRID_PX, Weights, WeightsInfo
from ...storage.files import write_file
from .model import Network


class InferenceNetwork(nn.Module):
    """The network as it is exported: (3, h, w) q, u and confidence for a batch of one."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, planes: Tensor, rig: Tensor) -> Tensor:
        dolp, cos, sin, confidence, _ = self.network(planes, rig)
        scale = dolp.clamp(max=1) * torch.rsqrt(cos**2 + sin**2 + 1e-8)
        return torch.cat([cos * scale, sin * scale, confidence])


def traced(
    module: nn.Module, example: dict[str, Tensor], output: str, free_axes: list[int], folded: bool
) -> bytes:
    trace_into(file := io.BytesIO(), module, example, output, free_axes, folded)
    return file.getvalue()


def trace_into(
    file: Any,
    module: nn.Module,
    example: dict[str, Tensor],
    output: str,
    free_axes: list[int],
    folded: bool,
) -> None:
    """Export a module as ONNX. Unless constants are `folded`, tensors keep names and shapes."""
    # The tracing exporter warns that it is the older one; the newer takes a minute over free sizes.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.cpu().eval(),
            tuple(example.values()),
            file,
            input_names=list(example),
            output_names=[output],
            dynamic_axes=dict.fromkeys([*example, output], free_axes),
            opset_version=17,
            do_constant_folding=folded,
            dynamo=False,
        )


def save_network(network: Network, about: WeightsInfo, path: Path) -> None:
    example = {
        "planes": torch.zeros(1, GRID_PX, GRID_PX, len(PLANES)),
        "rig": torch.zeros(1, GRID_PX // RAY_STEP_PX, GRID_PX // RAY_STEP_PX, RIG_CHANNELS),
    }
    content = traced(InferenceNetwork(network), example, "q_u_confidence", [1, 2], folded=False)
    model = onnx.load_model_from_string(content)
    onnx.helper.set_model_props(model, {RIG_KEY: about.model_dump_json()})
    write_file(path, model.SerializeToString(), True)


def network_of(weights: Weights) -> Network:
    network = Network(weights.about.width)
    graph = onnx.load_model_from_string(weights.path.read_bytes()).graph
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    # Equal tensors are stored once.
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    try:
        network.load_state_dict(
            {name: torch.tensor(stored[f"network.{name}"]) for name in network.state_dict()}
        )
    except (KeyError, RuntimeError) as error:
        raise InputError(
            f"{weights.path} holds a network of another shape.", "Train from scratch."
        ) from error
    return network
