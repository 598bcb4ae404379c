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
from ...core.rig import LEFT, MIDDLE, RIGHT, Method, Views
from ...core.threads import map_on_threads, side_by_side
from ..binning import binned
from ..sweep.quality.assessment import assess_masks
from .contrast import Analyzers
from .correction import correct_view
from .detail.bands import BandFilter
from .detail.enlargement import Enlarger, FullSizePlanes
from .detail.full_size import WarpedShot
from .detail.shrinkage import WienerFilter
from .estimate import Estimate, estimate_scene, working_factor
from .geometry import RigGeometry
from .network.inference import Weights, load_weights
from .network.method import corrected_by_network, network_band_filter, unfamiliar_rig
from .normals.fusion import fuse_normals
from .quality.assessment import assess_calibration, assess_levels, assess_range, assess_supplied
from .quality.levels import require_dark_as_calibrated, with_levels
from .quality.optics import assess_optics
from .quality.usable import require_usable
from .stereo.disparity_range import find_disparity_range, require_order, share_contradicted

STEPS = 4


class Reconstruction:
    """A shot's checked, corrected and matched views, which give its maps or network inputs."""

    def __init__(
        self,
        views: Views,
        calibration: RigCalibration,
        disparity: np.ndarray | None = None,
        on_step: Callable[[int], None] = lambda _: None,
        min_factor: int = 1,
    ) -> None:
        """`min_factor` forces binning, so that a small training scene acts as a large one."""
        shape = require_usable(views, calibration)
        self.findings: list[Finding] = [*views.info.findings, *assess_calibration(calibration)]
        self.info, calibration, notes = with_levels(views, calibration)
        self.findings += notes
        assert self.info.white_dn
        self.white_dn = white_dn = self.info.white_dn
        self.range_dn = white_dn - self.info.black_dn
        self.channels = 3 if views.info.bayer or views.images[MIDDLE].shape[2:] == (3,) else 1
        self.geometry = geometry = RigGeometry.of(calibration)
        self.analyzers = Analyzers(calibration, geometry)
        given, views = views, dataclasses.replace(views, info=self.info)
        self._colours = np.empty((3, *shape, 3), np.float32)
        memory = dict(zip((MIDDLE, LEFT, RIGHT), self._colours, strict=True))
        self.views = [correct_view(views, at, calibration, out=memory[at]) for at in range(3)]
        on_step(1)
        factor = max(working_factor(shape), min_factor)
        small = map_on_threads(lambda view: view.binned(factor), self.views)
        scene = [view.colour for view in small], geometry.binned(factor), white_dn
        self.optics = assess_optics(scene[0], self.range_dn)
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
        self.estimate = estimate_scene(small, geometry.binned(factor), white_dn, factor, depths)
        measured = self.analyzers.q_and_u([side.contrast for side in self.estimate.aligned])
        self.findings += self.optics or [*matching, *assess_levels(self.estimate, measured)]
        if not given.info.black_dn:
            require_dark_as_calibrated(views, calibration, self.estimate)
        left, middle, right = self.views
        self._clipped = (left.clipped | middle.clipped | right.clipped).view(bool)
        for view in self.views:  # only now, since each would spoil a whole cell of the matching
            view.clipped[view.bad_pixels.rows, view.bad_pixels.columns] = 1
        on_step(3)

    def run_network(self, weights: Weights, control: RunControl = NO_CONTROL) -> Estimate:
        """A copy of the estimate that also holds the network's correction and confidence."""
        return corrected_by_network(self.estimate, self.analyzers, self.range_dn, weights, control)

    def enlarger(self, estimate: Estimate) -> Enlarger:
        return Enlarger(estimate, self.views, self.geometry, self.white_dn, self.disparity)

    def full_size_planes(self) -> FullSizePlanes:
        return FullSizePlanes.of(self.views, self.geometry, self.white_dn)

    def maps(
        self,
        method: Method,
        calibration_id: str,
        weights: Weights | None = None,
        control: RunControl = NO_CONTROL,
        with_detail: bool = True,
        is_last: bool = False,
    ) -> Maps:
        """The full-size maps. `with_detail` runs the slow band filter, which gives the error bars.

        `prior` takes only its error bars from that filter, and through them its fused normals.
        Maps that are the last use of this object take over the memory of its views.
        """
        info = self.info
        if method == "network":
            weights = weights or load_weights()
            info = info.model_copy(update={"weights": weights.name})
        (estimate, band_filter), whole = side_by_side(
            lambda: self._filtering(method, weights, control), self.full_size_planes
        )
        enlarger, spare = self.enlarger(estimate), self._colours if is_last else None
        warped = WarpedShot(enlarger, whole, self.analyzers, method, self.channels, control, spare)
        del whole
        dark = warped.level < 3 * dark_level_dn(info.black_dn, self.white_dn)
        valid = ~(warped.unseen[0] | warped.unseen[1] | dark) & (not self.optics)
        planes = warped.planes(band_filter if with_detail else None, control)
        del warped, band_filter  # the remaining maps take their memory
        control.check()
        about = {
            "angles_deg": self.analyzers.angles_deg,
            "calibration": calibration_id,
            "method": method,
            "findings": (*self.findings, *assess_masks(self._clipped, dark, "in some view")),
        }
        planes["confidence"] *= valid
        planes["depth"] = np.float32(self.geometry.disparity_px_m) / planes["disparity"]
        maps = Maps(**planes, valid=valid, residual=None, info=info.model_copy(update=about))
        if with_detail:
            fused, stereo = side_by_side(lambda: self.fused_normals(maps), enlarger.stereo_normals)
            return dataclasses.replace(maps, normals=stereo, fused_normals=fused)
        return dataclasses.replace(maps, normals=enlarger.stereo_normals())

    def _filtering(
        self, method: Method, weights: Weights | None, control: RunControl
    ) -> tuple[Estimate, BandFilter]:
        """The estimate that a method enlarges, and the filter that gives its detail."""
        if method == "network" and weights:
            estimate = self.run_network(weights, control)
            return estimate, network_band_filter(estimate, weights)
        wiener = WienerFilter(self.estimate)
        return self.estimate, wiener.prior if method == "prior" else wiener.refined

    def fused_normals(self, maps: Maps) -> np.ndarray:
        """Full-size normals, from this shot's disparity and the polarization of these maps."""
        normals = fuse_normals(self.estimate, maps, is_matched=self.disparity is None)
        return self.enlarger(self.estimate).fused_normals(normals)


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
    """Reconstruct a shot as (H, W) `Maps` on the middle camera's pixels.

    - `method` is "prior", "refined" or "network". By default the most accurate one is used.
    - `weights` names a lab's own ONNX network, to be used in place of the shipped one.
    - `disparity` replaces our own matching: (H, W) pixels from the middle view to the right one,
      with NaN where it is unknown.

    Raises `InputError` for views that do not fit the calibration or are in the wrong order.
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
    method = "network" if network else method or "refined"
    maps = work.maps(method, calibration.calibration_id, network, control, is_last=True)
    on_step(STEPS)
    return maps


def _filled_disparity(disparity: np.ndarray, geometry: RigGeometry) -> np.ndarray:
    """Check a user's disparity map, and give its unknown pixels the nearest known value."""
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
