"""Loading PySpin, and the double's likeness to it."""

import inspect
import json
import re
import sys
from pathlib import Path

import pytest
from doubles import pyspin, pyspin_nodes

from stokeslab.core import SdkMissingError, Simulation
from stokeslab.drivers import SimulatedRig, genicam
from stokeslab.drivers.flir import library, setup

NAMES_FILE = Path(__file__).parents[3] / "shared" / "hardware" / "pyspin-names.json"


@pytest.fixture
def names():
    if not NAMES_FILE.exists():
        pytest.skip("the list of PySpin's names is not at ../shared/hardware")
    return json.loads(NAMES_FILE.read_text(encoding="utf-8"))


@pytest.fixture
def bench():
    return pyspin.FlirBench(SimulatedRig(Simulation(size_px=24)))


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def argument_counts(function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    return sum(p.default is p.empty for p in parameters), len(parameters)


def test_the_double_has_only_pyspins_classes_methods_and_argument_counts(names):
    classes = {
        name: value
        for module in (pyspin, pyspin_nodes)
        for name, value in vars(module).items()
        if name in names["classes"]
    }
    assert {"CameraPtr", "ImagePtr", "ChunkData", *pyspin.POINTERS.split()} <= classes.keys()
    for name, double in classes.items():
        for method in public(double):
            real = names["classes"][name]["methods"][method]
            assert argument_counts(getattr(double, method)) == (real["min_args"], real["max_args"])
        assert not any(hasattr(double, absent) for absent in names["absent"].get(name, ()))


def test_the_double_has_only_pyspins_functions_and_constants(names, bench):
    for name in public(bench.sdk) - names["classes"].keys() - names["exception"].keys():
        if real := names["functions"].get(name):
            assert argument_counts(getattr(bench.sdk, name)) == (real["min_args"], real["max_args"])
        else:
            assert getattr(bench.sdk, name) == names["constants"][name]
    error = bench.sdk.SpinnakerException("IO")
    assert set(vars(error)) == set(names["exception"]["SpinnakerException"]["attributes"])


def test_features_and_their_entries_are_pyspins(names, bench):
    camera, real = bench.primary, names["quickspin_nodes"]
    kinds = {bool: "IBoolean", int: "IInteger", float: "IFloat", str: "IString"}
    for features, owner in (
        (camera.features, "CameraPtr"),
        (camera.device_features, "TransportLayerDevice"),
        (camera.stream_features, "TransportLayerStream"),
    ):
        for name, feature in features.table.items():
            kind = "IEnumeration" if feature.choices else kinds.get(type(feature.default))
            assert real[owner][name].startswith(kind or "ICommand")
            assert {f"{name}_{entry}" for entry in feature.choices} <= names["constants"].keys()
    # The driver skips optional features that a camera lacks, which would hide a misspelt one.
    quoted = set(
        re.findall(
            r'"([A-Z][a-z]+[A-Z]\w+)"', inspect.getsource(setup) + inspect.getsource(genicam.Nodes)
        )
    )
    quoted |= {*genicam.RECORDED}
    entries = {name.partition("_")[2] for name in names["constants"]}
    assert quoted - entries <= {*real["CameraPtr"], *real["TransportLayerStream"]}


@pytest.mark.parametrize(
    "files, cause, remedy",
    [
        ({}, "No module named 'PySpin'", "^Download the Spinnaker SDK"),
        ({"pyspin.py": ""}, "PySpin", "pip uninstall pyspin"),
        ({"PySpin.py": ""}, "not Teledyne's", "pip uninstall pyspin"),
        (
            {"PySpin.py": "raise ImportError('numpy.core.multiarray failed to import')"},
            "multiarray",
            'pip install "numpy',
        ),
        ({"PySpin.py": "raise ImportError('libavcodec.so.58')"}, "libavcodec.so.58", "FFmpeg"),
    ],
)
def test_a_missing_or_broken_pyspin_gets_its_own_advice(
    monkeypatch, tmp_path, files, cause, remedy
):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "path", [str(tmp_path)])
        patch.setitem(sys.modules, "PySpin", None)  # so that the entry is restored afterwards
        del sys.modules["PySpin"]
        with pytest.raises(SdkMissingError) as caught:
            library.import_sdk()
    assert cause in caught.value.cause
    assert re.search(remedy, caught.value.remedy)
