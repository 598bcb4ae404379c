"""stokeslab info"""

from pathlib import Path

from . import options as opt
from .summaries import summarize_capture, summarize_maps, summarize_shot
from .terminal import print_result


def info(
    file: Path = opt.argument("FILE", "A sweep, a shot or a maps file."),
    as_json: bool = opt.AS_JSON,
) -> None:
    """Describe a sweep, a shot or a maps file.

    \b
    Example:
      stokeslab info cup.h5 --json
    """
    from ...storage.capture_reader import Capture
    from ...storage.hdf import file_kind
    from ...storage.maps_file import read_maps_info
    from ...storage.offloaded import offload_of
    from ...storage.shot_file import Shot

    if file_kind(file) == "maps":
        stack_info, shape = read_maps_info(file)
        result, lines = summarize_maps(file, stack_info, shape)
        lines += [f"  {finding}" for finding in stack_info.findings]
    elif file_kind(file) == "shot":
        result, lines = summarize_shot(Shot(file))
    else:
        result, lines = summarize_capture(Capture(file))
    if offload := offload_of(file):
        result["offloaded_to"] = offload.folder
        lines.append(f"Its pixels were offloaded to {offload.folder}.")
    print_result(result, lines, as_json)
