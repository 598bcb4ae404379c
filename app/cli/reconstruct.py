"""stokeslab reconstruct"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import options as opt
from .reading import LINEAR
from .summaries import Summary, announce_maps, summarize_maps
from .terminal import ProgressLine, print_result

if TYPE_CHECKING:
    from ...core.maps import Maps
    from ...export.processing.maps_output import MapsOutput


def reconstruct(
    sources: list[Path] = opt.argument("SHOT.h5 | LEFT MIDDLE RIGHT", "A shot, or three images."),
    output: Path = opt.MAPS_PATH,
    method: str | None = opt.METHOD_NAME,
    weights: Path | None = opt.WEIGHTS_FILE,
    calibration: Path | None = opt.value("RIG.json", "Use this rather than the shot's own."),
    focal_px: float | None = opt.value("F", "For rectified images: the focal length."),
    baseline_m: float | None = opt.value("B", "For rectified images: from middle to side."),
    disparity: Path | None = opt.value("FILE", "Use this .npy, PFM or TIFF rather than matching."),
    as_taken: bool = opt.AS_TAKEN,
    bayer: str | None = opt.BAYER,
    black: float | None = opt.BLACK,
    white: float | None = opt.WHITE,
    srgb: bool = opt.SRGB,
    linear: bool = LINEAR,
    tiff: bool = opt.TIFF,
    ply: Path | None = opt.value("POINTS.ply", "Also save the points, in metres, as PLY."),
    pictures: bool = opt.PICTURES,
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Turn the rig's three views into polarization, depth and normals.

    Images are read as their files state. With --focal-px they are rectified, and the side views
    read half the middle one on unpolarized light.

    A shot is processed as was last chosen for it. If the output is its own NAME.maps.h5, what you
    choose here is remembered.

    \b
    Examples:
      stokeslab reconstruct cup.h5 -o cup.maps.h5 --ply cup.ply
      stokeslab reconstruct l.tif m.tif r.tif -o maps.h5 --focal-px 580 --baseline-m 0.04
    """
    from ...core.calibration import RigCalibration
    from ...core.errors import InputError
    from ...export.processing.choosing import choices_for, is_own_maps_path, require_calibration
    from ...export.processing.maps_output import MapsOutput
    from ...export.processing.options import Processing
    from ...export.processing.points import require_ply_writable, save_points
    from ...export.processing.shots import reconstruct_shot
    from ...reconstruction.rig.shot import reconstruct as reconstruct_views
    from ...storage.calibration_file import load_calibration
    from ...storage.outside.views import read_disparity, read_views
    from ...storage.shot_file import Shot

    if len(sources) not in (1, 3):
        raise InputError(f"{len(sources)} inputs were given.", "Give a shot, or three images.")
    ideal = focal_px, baseline_m
    if ideal.count(None) == 1 or (calibration and None not in ideal):
        raise InputError(
            "The geometry is given by half, or twice.",
            "Give either --calibration, or both --focal-px and --baseline-m.",
        )
    outputs = MapsOutput(output, pictures, tiff)
    for source in sources:
        outputs.require_room(force, source if source.exists() else None)
    if ply:
        require_ply_writable(ply, force)
        if ply.resolve() == output.resolve():
            raise InputError(
                f"{ply} is to hold both maps and points.", "End the maps' name in .h5."
            )
    named = load_calibration(calibration, RigCalibration) if calibration else None
    options: dict[str, Any] = {"method": method and method.strip().lower(), "weights": weights}
    options["disparity"] = read_disparity(disparity) if disparity else None
    if len(sources) == 1:
        shot = Shot(sources[0])
        if srgb or (bayer, black, focal_px) != (None,) * 3:
            raise InputError(
                f"{shot.path} is a shot of raw frames, which states its own format.",
                "Leave out --bayer, --black, --srgb and --focal-px.",
            )
        work = partial(
            reconstruct_shot,
            shot,
            named,
            white_dn=white,
            as_taken=as_taken,
            keep_choices=is_own_maps_path(shot, output),
            **options,
        )
        rig = require_calibration(shot, choices_for(shot, Processing(named, as_taken=as_taken)))
    else:
        views = read_views(
            *sources, bayer=bayer, black_dn=black, white_dn=white, undo_srgb=srgb, linear=linear
        )
        if focal_px is not None and baseline_m is not None:
            named = RigCalibration.ideal(views.images[0].shape, focal_px, baseline_m)
        if named is None:
            raise InputError(
                "Images carry no calibration.",
                "Give --calibration RIG.json; if rectified, --focal-px and --baseline-m.",
            )
        rig = named.without_dark() if black == 0 else named  # it was subtracted already
        work = partial(reconstruct_views, views, rig, **options)
    points = ply and (ply, lambda maps: save_points(maps, ply, rig, force))
    print_result(*save_reconstruction(work, outputs, force, points), as_json)


def save_reconstruction(
    work: Callable[..., "Maps"],
    outputs: "MapsOutput",
    force: bool,
    points: tuple[Path, Callable[["Maps"], object]] | None = None,
) -> Summary:
    """`points` is the name of a PLY file, and the function that saves it."""
    with ProgressLine() as progress:
        maps = work(on_progress=progress.titled("Reconstructing"))
        progress.show("Saving")
        outputs.save(maps, None, force)
        if points:
            points[1](maps)
    summary = summarize_maps(outputs.path, maps.info, maps.stokes.shape[1:])
    return announce_maps(
        summary, maps.info, outputs.folders | ({"points": points[0]} if points else {})
    )
