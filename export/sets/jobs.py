"""The job of exporting one capture. It may run twice, in any order, and on any computer."""

import contextlib
import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...core.calibration import SweepCalibration
from ...core.capture import SceneDescription
from ...core.errors import InputError, StorageError
from ...core.findings import Finding, verdict_of
from ...core.frames import Exposure, SensorFormat
from ...core.maps import Maps
from ...core.model import Model
from ...core.rig import MIDDLE, SIDES
from ...core.stack import StackInfo
from ...core.threads import map_row_blocks
from ...core.version import VERSION
from ...reconstruction.demosaic import demosaic
from ...reconstruction.display.colours import grey_world_gains, subsample
from ...reconstruction.display.layers import rgb_layer
from ...reconstruction.rig.geometry import plucker_rays
from ...reconstruction.rig.shot import Reconstruction
from ...reconstruction.sweep.quality.rgb import aligned_rgb, repaired_rgb, rgb_mask
from ...reconstruction.sweep.stack_fit import fit_stack
from ...storage.capture_reader import Capture
from ...storage.files import reporting_read_errors, reporting_write_errors
from ...storage.records import load_record, save_record
from ...storage.shot_file import AnyCapture, Shot, open_capture
from ...storage.side_files import rgb_path_for, truth_path_for, truth_sweep_path_for
from ..jobs.captures import maps_for, truth_for
from ..jobs.outside_stacks import OutsideScene
from ..processing.choosing import choices_for
from ..processing.options import Processing
from ..processing.shots import shot_inputs
from . import manifest
from .arrays import save_array
from .cutting import windows_of
from .flaws import flaws_among, has_measured_zero, shot_has_measured_zero
from .layouts import LAYOUTS
from .layouts.layout import NamedArrays, SweepPart, WholeShot
from .splits import group_of
from .staging import StagingFolder

PICTURE_SIDE_PX = 512
UNSPLIT = "samples"
"""The staging folder of all samples, since a split may depend on the other captures."""


@dataclass(frozen=True)
class ExportJob:
    path: Path
    name: str
    capture_id: str
    scene: SceneDescription
    despite_flaws: bool
    recipe: manifest.Recipe
    processing: Processing
    stage: StagingFolder
    outside: OutsideScene | None = None


class Receipt(Model):
    """The record of a finished job. It is written last, so the files that it names are whole."""

    fingerprint: str = ""
    source: manifest.Source | None = None
    flaws: tuple[Finding, ...]
    samples: tuple[manifest.Sample, ...] = ()
    """Empty if the flaws keep the capture out. The splits are not drawn yet."""


def export_capture(job: ExportJob) -> Receipt | StorageError:
    """Run one job. A `StorageError`, such as a full disk, is returned to stop the whole export."""
    try:
        return _export_once(job)
    except StorageError as error:
        return error


def _export_once(job: ExportJob) -> Receipt:
    capture = job.outside or open_capture(job.path)
    # A stopped export leaves its receipts, which must not name a capture that is left out.
    sha256 = hashlib.sha256(job.capture_id.encode()).hexdigest()
    path, fingerprint = job.stage.root / f"{sha256[:32]}.json", _fingerprint(job, capture)
    with contextlib.suppress(InputError):
        receipt = load_record(path, Receipt, manifest.MAX_MANIFEST_BYTES)
        files = (job.stage.files / file for sample in receipt.samples for file in sample.paths)
        if receipt.fingerprint == fingerprint and all(map(Path.exists, files)):
            return receipt
    with reporting_write_errors(path):
        path.unlink(missing_ok=True)
    if isinstance(capture, OutsideScene):
        receipt = _outside(job, capture)
    else:
        receipt = _shot(job, capture) if isinstance(capture, Shot) else _sweep(job, capture)
    receipt = receipt.model_copy(update={"fingerprint": fingerprint})
    save_record(path, receipt)
    return receipt


def _fingerprint(job: ExportJob, capture: AnyCapture | OutsideScene) -> str:
    if isinstance(capture, OutsideScene):  # its id is a hash of its images
        return hashlib.sha256(repr((job, VERSION)).encode()).hexdigest()
    beside = rgb_path_for, truth_path_for, truth_sweep_path_for
    inputs = job.path, *(path_for(job.path) for path_for in beside)
    with reporting_read_errors(job.path):
        states = [
            (path.stat().st_size, path.stat().st_mtime_ns) for path in inputs if path.exists()
        ]
    choices = choices_for(capture, job.processing)
    return hashlib.sha256(repr((job, choices, states, VERSION)).encode()).hexdigest()


def _sweep(job: ExportJob, capture: Capture) -> Receipt:
    maps, frame = maps_for(capture, job.processing), capture.read_rgb()
    assert frame
    flaws = flaws_among(maps.info.findings, job.recipe.layout)
    if flaws and not job.despite_flaws:
        return Receipt(flaws=flaws)
    mosaic = repaired_rgb(frame.pixels, maps.info)
    maps = _in_three_channels(replace(maps, valid=maps.valid & rgb_mask(mosaic, maps.info)))
    colour = demosaic(mosaic, capture.header.sensor.bayer)
    colour -= np.float32(maps.info.black_dn)
    rgb_exposure = _balance(colour, frame.exposure, capture.header.sensor)
    source = _describe(
        job,
        capture,
        maps.info,
        maps,
        exposure=capture.header.exposure,
        rgb_exposure=rgb_exposure,
        zero_calibrated=has_measured_zero(maps.info, _sweep_calibrations(job, capture)),
    )
    samples = _cut_and_save(job, source, maps, aligned_rgb(colour, maps.info))
    return Receipt(source=source, flaws=flaws, samples=samples)


def _outside(job: ExportJob, scene: OutsideScene) -> Receipt:
    """Its input is the mean over the polarizer's angles, which unlike S0 cannot pass white."""
    maps = fit_stack(scene.open(), correct=job.processing.correct is not False)
    flaws = flaws_among(maps.info.findings, job.recipe.layout)
    if flaws and not job.despite_flaws:
        return Receipt(flaws=flaws)
    maps = _in_three_channels(maps)
    source = _describe(job, scene, maps.info, maps, input_derived=True, applied=maps.info.applied)
    samples = _cut_and_save(job, source, maps, maps.stokes[0] / np.float32(2))
    return Receipt(source=source, flaws=flaws, samples=samples)


def _cut_and_save(
    job: ExportJob, source: manifest.Source, maps: Maps, colour: np.ndarray
) -> tuple[manifest.Sample, ...]:
    sweep_arrays = LAYOUTS[job.recipe.layout].sweep_arrays
    assert sweep_arrays
    windows = list(windows_of(maps.valid.shape, job.recipe).items())
    scale = min(PICTURE_SIDE_PX / max(windows[-1][1][2:]), 1)
    picture = _picture(colour, scale)

    def save(index: int, _: int) -> manifest.Sample:
        ending, (top, left, height, width) = windows[index]
        part = slice(top, top + height), slice(left, left + width)
        arrays = sweep_arrays(SweepPart(maps, colour, part, source.range_dn))
        rows, columns = (slice(int(at.start * scale), int(at.stop * scale)) for at in part)
        return _save(job, source, ending, windows[index][1], picture[rows, columns], arrays)

    return tuple(map_row_blocks(save, len(windows), 1))


def _in_three_channels(maps: Maps) -> Maps:
    """A monochrome sweep as a grey one, so that all samples of a set have the same shapes."""
    if maps.stokes.shape[3] == 3:
        return maps
    errors = None if maps.stokes_error is None else 3 * maps.stokes_error  # of the channels' sum
    return replace(maps, stokes=np.repeat(maps.stokes, 3, axis=3), stokes_error=errors)


def _balance(colour: np.ndarray, taken: Exposure, sensor: SensorFormat) -> Exposure:
    """Balance in place what a camera without colour gains took, and return it with those gains."""
    if sensor.bayer is None or taken.white_balance != (1, 1, 1):
        return taken
    gains, peaks_dn = grey_world_gains(colour), colour.max(0).max(0)
    gains /= max(float((gains * peaks_dn).max()) / sensor.range_dn, 1)  # nothing may pass white
    colour *= gains
    return taken.model_copy(update={"white_balance": tuple(gains.tolist())})


def _shot(job: ExportJob, shot: Shot) -> Receipt:
    truth = truth_for(shot, job.processing)
    views, calibration, given_disparity = shot_inputs(shot, choices_for(shot, job.processing))
    work = Reconstruction(views, calibration, given_disparity)
    del views
    maps = work.maps("prior", calibration.calibration_id, with_detail=False)
    info, valid, disparity = maps.info, maps.valid, maps.disparity
    zero_calibrated = shot_has_measured_zero(
        calibration, maps, truth, _sweep_calibrations(job, shot)
    )
    del maps
    layout = LAYOUTS[job.recipe.layout]
    assert disparity is not None and layout.shot_arrays
    if truth:
        findings = (*info.findings, *truth.info.findings)
        info = info.model_copy(update={"findings": findings, "corrections": truth.info.corrections})
    flaws = flaws_among(info.findings, job.recipe.layout)
    if flaws and not job.despite_flaws:
        return Receipt(flaws=flaws)
    source = _describe(
        job,
        shot,
        info,
        truth,
        analyzers_deg=info.angles_deg,
        baselines_m=[np.linalg.norm(work.geometry.lenses[side].position_m) for side in SIDES],
        zero_calibrated=zero_calibrated,
    )
    colour, shared = work.views[MIDDLE].colour, {}
    arrays = layout.shot_arrays(WholeShot(work, valid, disparity, truth, source.range_dn))
    if layout.with_rays:
        sha256 = hashlib.sha256(calibration.model_dump_json().encode()).hexdigest()
        shared["rays"] = f"rays/{sha256[:16]}.npy"
        if not (job.stage.files / shared["rays"]).exists():
            save_array(job.stage.files / shared["rays"], plucker_rays(work.geometry))
    picture = _picture(colour, min(PICTURE_SIDE_PX / max(colour.shape), 1))
    sample = _save(job, source, "", (0, 0, *work.geometry.shape), picture, arrays)
    sample = sample.model_copy(update={"files": sample.files | shared})
    return Receipt(source=source, flaws=flaws, samples=(sample,))


def _sweep_calibrations(job: ExportJob, capture: AnyCapture) -> list[SweepCalibration]:
    """The calibrations that a sweep's maps or a shot's ground truth may have been made with."""
    chosen = choices_for(capture, job.processing).sweep_calibration
    own = capture.header.calibration if isinstance(capture, Capture) else None
    return [one for one in (chosen, job.processing.calibration_of(SweepCalibration), own) if one]


def _save(
    job: ExportJob,
    source: manifest.Source,
    ending: str,
    window: manifest.SampleWindow,
    shown: np.ndarray,
    arrays: NamedArrays,
) -> manifest.Sample:
    name, group = job.name + ending, group_of(job.scene.object, source.capture_id)
    picture, files = f"pictures/{name}.png", {}
    save_array(job.stage.files / picture, shown)
    for array, values in arrays:
        files[array] = f"{UNSPLIT}/{LAYOUTS[job.recipe.layout].path_of(name, array)}"
        save_array(job.stage.files / files[array], values)
    return manifest.Sample(
        name=name,
        split="train",
        object=job.scene.object.strip(),
        group=group,
        capture_id=source.capture_id,
        simulated=source.simulated,
        window=window,
        has_truth="mask" in files,
        picture=picture,
        files=files,
    )


def _picture(colour: np.ndarray, scale: float) -> np.ndarray:
    size = [max(int(side * scale), 1) for side in colour.shape[1::-1]]
    return rgb_layer(cv2.resize(colour, size, interpolation=cv2.INTER_AREA)).image


def _describe(
    job: ExportJob,
    capture: AnyCapture | OutsideScene,
    info: StackInfo,
    target: Maps | None,
    **more: Any,
) -> manifest.Source:
    private = job.recipe.with_private
    if isinstance(capture, OutsideScene):
        name, kind, header = capture.name, "stack", None
    else:
        name, header = job.path.name, capture.header
        kind = "shot" if isinstance(capture, Shot) else "sweep"
    assert info.white_dn
    return manifest.Source(
        capture_id=header.capture_id if header else job.capture_id,
        path=str(job.path) if private else name,
        kind=kind,
        created_utc=header.created_utc if header else "",
        software_version=header.software_version if header else "",
        scene=job.scene if private else job.scene.public(),
        simulated=bool(header and header.simulated),
        calibration=info.calibration,
        corrections=info.corrections,
        verdict=verdict_of(info.findings),
        findings=tuple(found.message for found in info.findings if found.severity != "note"),
        flaws=tuple(flaw.code for flaw in flaws_among(info.findings, job.recipe.layout)),
        range_dn=info.white_dn - info.black_dn,
        **more,
        **(_distributions(target) if target else {}),
    )


def _distributions(maps: Maps) -> dict[str, Any]:
    valid, dolp, aolp = (subsample(plane, 512) for plane in (maps.valid, maps.dolp, maps.aolp))
    aolp_deg = np.degrees(aolp[valid & (dolp > manifest.MEANINGFUL_DOLP)])

    def shares(values: np.ndarray, edges: tuple[float, ...]) -> list[float]:
        return (np.histogram(values, edges)[0] / valid.size).round(6).tolist()

    return {
        "valid_share": round(float(maps.valid.mean()), 6),
        "dolp_shares": shares(dolp[valid], manifest.DOLP_BINS),
        "aolp_shares": shares(aolp_deg, manifest.AOLP_BINS_DEG),
    }
