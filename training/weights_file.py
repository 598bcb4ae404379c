"""A network to and from its ONNX file, which keeps PyTorch's names so that it can be trained on."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from ..core.errors import InputError
from ..reconstruction.network.evidence import RAY_STEP_PX
from ..reconstruction.network.features import PLANES, RIG_CHANNELS
from ..reconstruction.network.inference import ABOUT_KEY, GRID_PX, About, Weights
from ..storage.files import write_file
from .model import Network


class Deployed(nn.Module):
    """Gives what `Weights.predict` does, for a batch of one."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, planes: Tensor, rig: Tensor) -> Tensor:
        said = self.network(planes, rig)
        scale = said.dolp.clamp(max=1) * torch.rsqrt(said.cos**2 + said.sin**2 + 1e-8)
        return torch.cat([said.cos * scale, said.sin * scale, said.confidence])


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own internals, and of optional packages that it does not need."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(logging.NOTSET)


def save_network(network: Network, about: About, path: Path) -> None:
    cells = torch.export.Dim("rows"), torch.export.Dim("columns")
    sides = GRID_PX, GRID_PX // RAY_STEP_PX
    example = tuple(
        torch.zeros(1, 3 * side, 5 * side, channels)
        for side, channels in zip(sides, (len(PLANES), RIG_CHANNELS), strict=True)
    )
    with _quietly():
        program = torch.onnx.export(
            Deployed(network).cpu().eval(),
            example,
            input_names=["planes", "rig"],
            output_names=["q_u_confidence"],
            dynamic_shapes=[{1: side * cells[0], 2: side * cells[1]} for side in sides],
            opset_version=18,
            optimize=False,
            verbose=False,
        )
    assert program
    model = program.model_proto
    graph = model.graph
    # These hold the source lines and paths of the computer that trained it.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
    onnx.helper.set_model_props(model, {ABOUT_KEY: about.model_dump_json()})
    write_file(path, model.SerializeToString(), True)


def network_of(weights: Weights) -> Network:
    network = Network(weights.about.width)
    stored = {
        tensor.name.removeprefix("network."): torch.tensor(onnx.numpy_helper.to_array(tensor))
        for tensor in onnx.load_model_from_string(weights.path.read_bytes()).graph.initializer
    }
    try:
        network.load_state_dict({name: stored[name] for name in network.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise InputError(
            f"{weights.path} holds a network of another shape.", "Train from scratch."
        ) from error
    return network
