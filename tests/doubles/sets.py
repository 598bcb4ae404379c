"""What the tests of training sets share."""

from helpers import quick_rig, small_settings, small_world, take_sweep

from stokeslab.acquisition import open_rig, take_ground_truth
from stokeslab.core import Faults
from stokeslab.export.sets import Recipe, export_set


def export(sources, folder, overwrite=False, **recipe):
    return export_set(sources, folder, Recipe(**recipe), workers=1, overwrite=overwrite).set


def faulty_sweep(path, size_px=128, angles=16, **faults):
    """Its object is named after the file."""
    world = small_world(size_px=size_px, faults=Faults(**faults))
    take_sweep(path, path.stem, world, small_settings(size_px, angles))


def shot_with_truth(path, *settings):
    with open_rig(simulator=quick_rig(200)) as bench:
        take_ground_truth(bench, path, *settings)
    return path
