"""Reconstructing one shot, from raw views to maps."""

import dataclasses
import os
from collections.abc import Callable
from typing import get_args

import cv2
import numpy as np

from ...core.calibration import RigCalibration
from ...core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ...core.errors import InputError
from ...core.findings import Finding
from ...core.frames import dark_level_dn
from ...core.maps import Maps
from ...core.rig import MIDDLE, Method, Views
from ...core.threads import map_row_blocks
from ..sweep.quality.assessment import assess_masks
from .contrast import Analyzers
from .correction import binned, correct_view
from .detail.enlargement import Enlarger, Strip
from .detail.full_size import FullSizeShot
from .detail.shrinkage import Shrinkage
from .estimate import estimate_scene, working_factor
from .geometry import RigGeometry
from .network.inference import Weights, load_weights
from .network.method import corrected_by_network, network_band_filter, unfamiliar_rig
from .quality.assessment import assess_calibration, assess_levels, assess_range, assess_supplied
from .quality.levels import require_dark_as_calibrated, with_levels
from .quality.optics import assess_optics
from .quality.usable import require_usable
from .stereo.disparity_range import find_disparity_range, require_order, share_contradicted

STEPS = 4


class Reconstruction:
    """Checked, corrected and matched views, from which maps or network inputs are drawn."""

    def __init__(
        self,
        views: Views,
        calibration: RigCalibration,
        disparity: np.ndarray | None = None,
        on_step: Callable[[int], None] = lambda _: None,
        least_factor: int = 1,
    ) -> None:
        """`least_factor` lets a small shot stand for part of a large one."""
        shape = require_usable(views, calibration)
        self.findings: list[Finding] = [*views.info.findings, *assess_calibration(calibration)]
        self.info, calibration, notes = with_levels(views, calibration)
        self.findings += notes
        assert self.info.white_dn
        self.white_dn = white_dn = self.info.white_dn
        self.channels = 3 if views.info.bayer or views.images[MIDDLE].shape[2:] == (3,) else 1
        self.geometry = geometry = RigGeometry.of(calibration)
        self.analyzers = Analyzers(calibration, geometry)
        given, views = views, dataclasses.replace(views, info=self.info)
        self.views = [correct_view(views, index, calibration) for index in range(3)]
        on_step(1)
        factor = max(working_factor(shape), least_factor)
        small = [view.binned(factor) for view in self.views]
        scene = [view.colour for view in small], geometry.binned(factor), white_dn
        self.optics = assess_optics(scene[0], white_dn - self.info.black_dn)
        if all(finding.code != "lens-covered" for finding in self.optics):
            require_order(*scene)
        if disparity is None:
            depths = extent = find_disparity_range(*scene)
            matching = assess_range(extent, geometry)
            if (coarser := working_factor(shape, extent)) > factor:
                factor, small = coarser, [view.binned(coarser) for view in self.views]
        else:
            disparity = _filled_disparity(disparity, geometry)
            depths = binned(disparity, factor) / np.float32(factor)
            matching = assess_supplied(share_contradicted(*scene, depths))
        on_step(2)
        self.disparity = disparity
        self._weights: Weights | None = None
        self.estimate = estimate_scene(small, geometry.binned(factor), white_dn, factor, depths)
        measured = self.analyzers.q_and_u([side.contrast for side in self.estimate.aligned])
        self.findings += self.optics or [*matching, *assess_levels(self.estimate, measured)]
        if not given.info.black_dn:
            require_dark_as_calibrated(views, calibration, self.estimate)
        on_step(3)

    def run_network(self, network: Weights, control: RunControl = NO_CONTROL) -> None:
        """From here on, strips and maps hold the network's polarization and confidence."""
        range_dn = self.white_dn - self.info.black_dn
        self.estimate = corrected_by_network(
            self.estimate, self.analyzers, range_dn, network, control
        )
        self._weights = network
        self.info = self.info.model_copy(update={"weights": network.name})

    def for_each_strip(self, use: Callable[[slice, Strip], None]) -> None:
        """On several threads."""
        enlarger = Enlarger(self.estimate, self.views, self.geometry, self.white_dn, self.disparity)
        height = self.geometry.shape[0]
        map_row_blocks(lambda top, end: use(slice(top, end), enlarger.strip(top, end)), height, 24)

    def enlarged(self, method: Method, control: RunControl = NO_CONTROL) -> FullSizeShot:
        full = FullSizeShot(
            self.views, self.analyzers, self.channels, self.white_dn, method == "prior"
        )

        def fill(rows: slice, strip: Strip) -> None:
            control.check()
            full.add(rows, strip)

        self.for_each_strip(fill)
        return full

    def maps(self, method: Method, calibration_name: str, control: RunControl = NO_CONTROL) -> Maps:
        full = self.enlarged(method, control)
        if self._weights:
            band_filter = network_band_filter(self.estimate, self._weights)
        else:
            shrinkage = Shrinkage(self.estimate)
            band_filter = shrinkage.prior if method == "prior" else shrinkage.refined
        dark = full.level < 3 * dark_level_dn(self.info.black_dn, self.white_dn)
        valid = ~(full.unseen[0] | full.unseen[1] | dark) & (not self.optics)
        planes = full.finished(self.estimate.factor, band_filter, control)
        clipped = np.logical_or.reduce([view.clipped for view in self.views])
        about = {
            "angles_deg": self.analyzers.angles_deg,
            "calibration": calibration_name,
            "method": method,
            "findings": (*self.findings, *assess_masks(clipped, dark, "in some view")),
        }
        planes["confidence"] *= valid
        planes["depth"] = np.float32(self.geometry.disparity_px_m) / planes["disparity"]
        return Maps(**planes, valid=valid, residual=None, info=self.info.model_copy(update=about))


def reconstruct(
    views: Views,
    calibration: RigCalibration,
    method: Method | None = None,
    *,
    weights: str | os.PathLike[str] | None = None,
    disparity: np.ndarray | None = None,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> Maps:
    """Maps on the middle camera's pixels. Without a `method`, the most accurate one is used.

    `weights` names a lab's own network, to be used in place of the shipped one.
    `disparity` replaces our own matching: (H, W) pixels from the middle view to the right one,
    with NaN where it is unknown.
    """
    if method not in (None, *get_args(Method)):
        raise InputError(f"'{method}' is not a method.", "Use prior, refined or network.")
    if weights is not None and method not in (None, "network"):
        raise InputError(f"The method {method} uses no weights.", "Leave out one or the other.")
    asked = method == "network" or weights is not None
    network = load_weights(weights) if method in (None, "network") else None

    def on_step(done: int) -> None:
        control.check()
        on_progress(done, STEPS)

    on_step(0)
    work = Reconstruction(views, calibration, disparity, on_step)
    if network and not network.was_trained_for(work.analyzers.angles_deg):
        work.findings.append(unfamiliar_rig(work.analyzers.angles_deg, asked))
        network = network if asked else None
    if network:
        work.run_network(network, control)
    maps = work.maps(
        "network" if network else method or "refined", calibration.calibration_id, control
    )
    on_step(STEPS)
    return maps


def _filled_disparity(disparity: np.ndarray, geometry: RigGeometry) -> np.ndarray:
    """Unknown pixels take the nearest known value."""
    shape, overlap_px = geometry.shape, geometry.converging_px
    if disparity.shape != shape:
        raise InputError(
            f"The disparity map has the shape {disparity.shape}, and the views {shape}.",
            "Give one of the views' size, in their pixels.",
        )
    finite = np.isfinite(disparity)
    if not finite.any() or not 0 <= np.median(disparity[finite]) < overlap_px + shape[1] / 2:
        raise InputError(
            "The disparity map is empty, negative, or wider than half the image.",
            "Give pixels, positive where a point lies further left in the right view.",
        )
    known = finite & (disparity > -1)  # many matchers mark a failure with −1
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return disparity[known].astype(np.float32).clip(0, overlap_px + shape[1])[nearest - 1]
