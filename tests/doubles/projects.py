"""Small projects, and the damage that disks do to them."""

import shutil
from pathlib import Path

import h5py
from helpers import small_settings, small_world

from stokeslab.acquisition import open_bench, run_sweep

SAMPLES = Path(__file__).parents[1] / "samples"


def sweep(path, seed=0, hooks=None, size_px=64):
    settings = small_settings(size_px, 6)
    with open_bench(settings, small_world(seed, size_px)) as bench:
        return run_sweep(bench, path, settings, hooks=hooks).capture


def sample_shot(path):
    return Path(shutil.copy(SAMPLES / "rig" / "shot-v1.h5", path))


def flip_bit(path, dataset, share=0.5):
    """In the file's own bytes, as a failing disk would."""
    with h5py.File(path) as file:
        stored = file[dataset].id
        if (offset := stored.get_offset()) is None:
            offset = stored.get_chunk_info(0).byte_offset + 20
        else:
            offset += int(share * stored.get_storage_size())
    content = bytearray(Path(path).read_bytes())
    content[offset] ^= 1
    Path(path).write_bytes(content)


def contents(path):
    """Every attribute and dataset, by plain h5py."""
    with h5py.File(path) as file:
        found = {name: repr(value) for name, value in file.attrs.items()}

        def note(name, item):
            if isinstance(item, h5py.Dataset):
                found[f"/{name}"] = item.dtype, item.shape, item[...].tobytes()

        file.visititems(note)
    return found
