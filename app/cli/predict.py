"""stokeslab predict"""

from pathlib import Path

from . import options as opt
from .summaries import announce_maps, summarize_maps
from .terminal import ProgressLine, conclude, print_result


def predict(
    source: Path = opt.argument("INPUT", "A photograph, a sweep, a folder of either, or a set."),
    output: Path = opt.output("MAPS.h5|DIR", "The maps file; for a folder or a set, a folder."),
    weights: Path = opt.value("FILE.onnx", "From stokeslab train --task rgb.", default=...),
    split: str | None = opt.value("NAME", "Of a set: test, the default, validation or train."),
    srgb: bool = opt.flag("--srgb", "Photographs are sRGB, whatever they state."),
    linear: bool = opt.flag("--linear", "Photographs are linear, whatever they state."),
    bayer: str | None = opt.BAYER,
    black: float | None = opt.BLACK,
    refine: bool = opt.flag("--refine/--no-refine", "Run Stage II, which sharpens DoLP.", True),
    pictures: bool | None = opt.flag(
        "--pictures/--no-pictures", "Save PNG pictures too; by default for a single input.", None
    ),
    tiff: bool = opt.TIFF,
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Predict polarization from one RGB image, with a network that you trained.

    The maps are marked as predicted, and never count as truth. A sweep gives its frame without
    the polarizer. The maps of a set's split can be scored by stokeslab evaluate as they are.

    \b
    Examples:
      stokeslab predict photo.jpg -o photo.h5 --weights run/network.onnx
      stokeslab predict my-set -o predicted --weights run/network.onnx
    """
    from ...core.wording import counted
    from ...export.prediction import predict_files
    from ...export.processing.maps_output import MapsOutput
    from ...storage.maps_file import read_maps_info
    from ...storage.outside.options import ReadOptions

    reading = ReadOptions().changed(undo_srgb=srgb, linear=linear, bayer=bayer, black_dn=black)
    pictures = not source.is_dir() if pictures is None else pictures
    with ProgressLine() as progress:
        made = predict_files(
            source,
            output,
            weights,
            split and split.strip().lower(),
            reading,
            refine=refine,
            pictures=pictures,
            tiff=tiff,
            overwrite=force,
            on_progress=progress.titled("Predicting"),
        )
    if source.is_dir():
        result = {"kind": "predictions", "predicted": True, "maps": list(map(str, made.maps))}
        lines = [f"Saved in {output}: {counted(len(made.maps), 'file')} of PREDICTED maps."]
        conclude(result, lines, made.problems, as_json)
    else:
        info, shape = read_maps_info(output)
        folders = MapsOutput(output, pictures, tiff).folders
        print_result(*announce_maps(summarize_maps(output, info, shape), info, folders), as_json)
