"""A flipped bit where HDF5 itself would spin for ever, and Ctrl-C where Python would drop it."""

import json
import shutil
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import typer

from stokeslab.app.cli.terminal import reporting_failures
from stokeslab.storage import read_maps

SAMPLES = Path(__file__).parents[1] / "samples"
COMMANDS = """
import json, pathlib, sys
from typer.testing import CliRunner
from stokeslab.app.cli.main import app
from stokeslab.storage.entry import read_entry
results = [CliRunner().invoke(app, line.split()) for line in sys.argv[1:]]
said = [(result.exit_code, result.output) for result in results]
print(json.dumps([read_entry(pathlib.Path("project/bad.h5")).problem, said]))
"""


def with_endless_heap(content):
    """With the heap's free space stated shorter, HDF5 next meets zeros: an object of no size."""
    place = content.index(b"GCOL") + 16
    while (found := struct.unpack_from("<H6xQ", content, place))[0]:
        place += 16 + found[1] + -found[1] % 8
    spoiled, highest_bit = bytearray(content), 2 ** (found[1].bit_length() - 1)
    struct.pack_into("<Q", spoiled, place + 8, found[1] ^ highest_bit)
    return spoiled


def test_every_command_names_a_file_with_an_endless_heap_and_goes_on(run, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    shutil.copy(SAMPLES / "sweep-v1.h5", project / "good.h5")
    (project / "bad.h5").write_bytes(with_endless_heap((SAMPLES / "sweep-v1.h5").read_bytes()))
    lines = [
        "info project/bad.h5",
        "stokes project/bad.h5 -o maps.h5",
        "verify project --workers 1",
        "batch project --workers 1",
        "archive project -o archive --workers 1",
        "export project -o set --workers 1",
    ]
    # In a process of its own, since nothing stops HDF5 once it spins.
    output = subprocess.check_output([sys.executable, "-c", COMMANDS, *lines], timeout=120)
    problem, said = json.loads(output)
    assert "bad.h5 is damaged" in problem
    for line, (_, text) in zip(lines, said, strict=True):
        assert "bad.h5" in text, line
        assert "damaged" in text, line
    assert all(exit_code for exit_code, _ in said[:5])
    assert (project / "good.maps.h5").exists()
    assert list((tmp_path / "archive").rglob("good.h5"))


def test_stokes_fits_the_sound_frames_of_a_damaged_sweep(run):
    run("sweep", "--simulate", "--angles", "8", "--size", "64", "-o", "a.h5")
    sound = read_maps("a.maps.h5")
    with h5py.File("a.h5", "r+") as file:
        file["frames"][2] ^= 0x800
    run("stokes", "a.h5", "-o", "b.h5", "--no-pictures")
    maps = read_maps("b.h5")
    assert (len(maps.info.angles_deg), maps.verdict) == (7, "retake")
    assert np.median(np.abs(maps.dolp - sound.dolp)[sound.valid]) < 0.01


def test_a_ctrl_c_that_arrives_in_a_finalizer_still_stops_the_command():
    class Interrupted:
        def __del__(self):
            raise KeyboardInterrupt

    def command():
        with reporting_failures():
            Interrupted()
            for _ in range(500):
                time.sleep(0.01)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(typer.Exit) as ended:
            command()
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert ended.value.exit_code == 130
