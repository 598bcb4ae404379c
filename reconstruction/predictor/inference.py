"""Running a trained predictor with ONNX Runtime."""

import base64
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import Field

from ...core import remedies
from ...core.control import NO_CONTROL, RunControl
from ...core.errors import InputError
from ...core.findings import Finding
from ...core.maps import Maps
from ...core.model import Model
from ...core.stack import StackInfo
from ..onnx_sessions import PREDICTOR_KEY, RIG_KEY, session_of
from . import stages

REFINER_KEY = "stokeslab_refiner"
"""The metadata that holds Stage II, as ONNX in Base64: a file has room for only one graph."""
_PREDICTED = "A network predicted this polarization from one RGB image. It was not measured."
_RENDERED = "The network was trained on rendered scenes alone."
_NO_ZERO = "The network was trained on sweeps without a calibrated zero, so AoLP has their offset."


class PredictorInfo(Model):
    """The metadata stored in a predictor's weights file."""

    inputs_version: int = stages.INPUTS_VERSION
    software_version: str
    backbone: str
    target: str
    steps: int
    size_px: int = Field(ge=16, le=1024)
    frame_zoom: float = Field(ge=1, le=16)
    """How many times as wide as its training samples their whole frames were: 2 for quadrants."""
    simulated: bool
    """Whether all of its training samples were."""
    zero_calibrated: bool
    """Whether all of them counted AoLP from the image's rows."""


class Predictor:
    """The trained predictor in a run's `network.onnx`. Any thread may use it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path = Path(path)
        try:
            with path.open("rb") as file:
                self._coarse = session_of(path)
                sha256 = hashlib.sha256(file.read()).hexdigest()
            stored = self._coarse.get_modelmeta().custom_metadata_map
            if RIG_KEY in stored:
                cause = f"{path} holds the rig's network, which needs three views."
                raise InputError(cause, remedies.GIVE_PREDICTOR)
            self.about = PredictorInfo.model_validate_json(stored[PREDICTOR_KEY])
            self._refiner = session_of(base64.b64decode(stored[REFINER_KEY]))
        except InputError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            reason = (
                error.strerror if isinstance(error, OSError) else "it is no predictor, or damaged"
            )
            raise InputError(
                f"{path} cannot be used ({reason}).", remedies.GIVE_PREDICTOR
            ) from error
        if self.about.inputs_version != stages.INPUTS_VERSION:
            raise InputError(
                f"{path} was trained by stokeslab {self.about.software_version}, on other inputs.",
                "Train it again with this version.",
            )
        self.name = f"{path.name}, SHA-256 {sha256[:12]}"

    def predict(
        self,
        colour: np.ndarray,
        *,
        part_of_frame: float = 1.0,
        refine: bool = True,
        control: RunControl = NO_CONTROL,
    ) -> Maps:
        """Maps, marked as predicted, for (H, W, 3) linear light in which 1 is white.

        The picture is seen at the scale of the training samples; `part_of_frame` is its width
        over that of the frame that it was cut from. Without `refine`, Stage II is left out.
        S0 is the picture itself, and what is black or clipped in it is not `valid`.
        """
        colour, side_px = np.asarray(colour, np.float32), self.about.size_px
        if colour.shape[2:] != (3,) or not colour.size or not np.isfinite(colour).all():
            raise InputError(
                f"The picture, of shape {colour.shape}, is not (H, W, 3) finite numbers.",
                "Give an RGB image.",
            )
        gains, zoom = stages.gains_of(colour), max(self.about.frame_zoom * part_of_frame, 1)
        light = stages.working_light(colour, gains, round(zoom * side_px))

        def squares() -> Iterator[np.ndarray]:
            for square in stages.squares_of(light.shape, side_px):
                control.check()
                yield self._coarse.run(None, {"light": light[square][None]})[0][0]

        def refined(planes: np.ndarray) -> np.ndarray:
            control.check()
            return self._refiner.run(None, {"planes": planes})[0]

        coarse = stages.coarse_planes(light, squares(), side_px)
        dolp, aolp = stages.full_size(colour, gains, coarse, refined if refine else None)
        if not np.isfinite(dolp.sum() + aolp.sum()):
            raise InputError(f"{self.path} gives values that are not numbers.", "Train it again.")
        stokes = np.empty((3, *colour.shape), np.float32)
        np.maximum(colour, 0, out=stokes[0])
        for plane, wave in zip(stokes[1:], (np.cos, np.sin), strict=True):
            np.multiply(stokes[0], (dolp * wave(2 * aolp))[..., None], out=plane)
        brightest = np.maximum(np.maximum(colour[..., 0], colour[..., 1]), colour[..., 2])
        return Maps(stokes, dolp, aolp, (brightest > 0) & (brightest < 0.999), None, self._info())

    def _info(self) -> StackInfo:
        about = self.about
        said = [
            _PREDICTED,
            *[_RENDERED] * about.simulated,
            *[_NO_ZERO] * (not about.zero_calibrated),
        ]
        note = Finding(code="predicted", severity="note", message=" ".join(said))
        return StackInfo(white_dn=1, predicted=True, weights=self.name, findings=(note,))
