import json
import sys

import pytest
from doubles.pyspin import install_pyspin_double
from typer.testing import CliRunner

from stokeslab.acquisition.diagnostics import diagnosis
from stokeslab.acquisition.diagnostics.rig_selftest import check_rig, check_synchronization
from stokeslab.app.cli.main import app
from stokeslab.core import Exposure, Simulation
from stokeslab.core.rig import ROLES
from stokeslab.drivers import SimulatedRig, usb
from stokeslab.drivers.flir import driver as flir_driver
from stokeslab.drivers.flir.rig import FlirRig
from stokeslab.drivers.registry import CAMERAS, RIGS


@pytest.fixture
def world():
    return SimulatedRig(Simulation(size_px=32))


@pytest.fixture
def open_rig(world, monkeypatch):
    def opener(**quirks):
        return FlirRig(install_pyspin_double(monkeypatch, world, **quirks).settings(), world.clock)

    return opener


def problems(checks):
    return {check.name: check.status for check in checks if check.status in ("warn", "fail")}


@pytest.mark.parametrize("stamp_at", ["end", "start"])
def test_a_sound_rig_passes_every_part(open_rig, world, stamp_at):
    def hand(instruction):
        world.sync_cable_in = "Pull" not in instruction
        world.capped = set(ROLES) if "Cap" in instruction else set()
        return True

    with open_rig(stamp_at=stamp_at) as rig:
        checks = {check.name: check for check in check_rig(rig, hand)}
    assert [check.status for check in checks.values()] == ["ok"] * 8
    assert "lowest 6 bits are zero" in checks["White level"].detail
    assert "left and right cameras" in checks["Sync cable"].detail


@pytest.mark.parametrize(
    "quirks, expected",
    [
        ({"slow_link": ["left"]}, {"Link speed": "fail"}),
        ({"low_aligned": True}, {"White level": "fail"}),
        ({"wrong_edge": True}, {"Synchronization": "fail"}),
    ],
)
def test_each_fault_fails_its_own_check(open_rig, quirks, expected):
    with open_rig(**quirks) as rig:
        assert problems(check_rig(rig, lambda _: False)) == expected


def test_misread_timestamps_are_not_blamed_on_the_edge(world, monkeypatch):
    bench = install_pyspin_double(monkeypatch, world, stamp_at="start")
    with FlirRig(bench.settings(), world.clock) as rig:
        bench.stamp_at = "end"
        assert problems(check_rig(rig, lambda _: False)) == {"Timestamps": "fail"}


def test_steps_that_were_confirmed_but_not_done_do_not_pass(open_rig):
    with open_rig() as rig:
        found = problems(check_rig(rig, lambda _: True))
    assert found == {"Sync cable": "fail", "Rig's dark level": "warn"}


def test_a_dark_scene_leaves_the_white_level_open(open_rig, world):
    world.lamp = 0
    with open_rig() as rig:
        assert problems(check_rig(rig, lambda _: False)) == {"White level": "warn"}


@pytest.mark.parametrize(
    "wrong_edge, cable_in, remedy",
    [(True, True, "rig.edge"), (False, False, "synchronization cable")],
)
def test_the_synchronization_check_names_the_cause_and_restores_the_exposures(
    open_rig, world, wrong_edge, cable_in, remedy
):
    world.sync_cable_in = cable_in
    with open_rig(wrong_edge=wrong_edge) as rig:
        before = rig.set_exposures([Exposure(exposure_us=t, gain=2) for t in (400, 200, 600)])
        assert remedy in check_synchronization(rig).remedy
        assert rig.exposures == before


@pytest.fixture
def doctor(tmp_path, monkeypatch, world):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "PySpin", None)
    monkeypatch.setattr(flir_driver, "FlirRig", lambda settings: FlirRig(settings, world.clock))

    def run(*words, **settings):
        lines = "".join(f'{key} = "{value}"\n' for key, value in settings.items())
        (tmp_path / "s.toml").write_text(f"[rig]\n{lines}")
        result = CliRunner().invoke(app, ["doctor", "--json", "--settings", "s.toml", *words])
        return {check["name"]: check["status"] for check in json.loads(result.stdout)["checks"]}

    return run


def test_a_lab_with_only_the_rig_gets_no_failure(doctor, world, monkeypatch):
    bench = install_pyspin_double(monkeypatch, world)
    unnamed = doctor("--hardware", "--report", "a.txt")
    assert (unnamed["Rig"], bench.calls) == ("warn", [])
    named = doctor("--hardware", **{f"{c.role}_serial": c.serial for c in bench.cameras})
    assert {named[name] for name in ("PySpin", "FLIR camera", "Synchronization")} == {"ok"}
    assert "fail" not in {*unnamed.values(), *named.values()}
    assert bench.released


def test_a_missing_rig_fails_only_where_the_settings_name_it(doctor):
    unnamed = doctor("--hardware", "--report", "a.txt")
    assert (unnamed["PySpin"], unnamed.get("Rig")) == ("absent", None)
    assert doctor("--hardware", left_serial="1")["Rig"] == "fail"


@pytest.mark.parametrize(
    "limit_mb, for_rig, status",
    [(16, False, "warn"), (256, False, "ok"), (256, True, "warn"), (0, True, "ok")],
)
def test_the_rig_needs_more_usb_memory(tmp_path, monkeypatch, limit_mb, for_rig, status):
    (tmp_path / "limit").write_text(f"{limit_mb}\n")
    monkeypatch.setattr(usb, "USB_MEMORY_FILE", tmp_path / "limit")
    driver = RIGS.get("flir") if for_rig else CAMERAS.get("ids")
    assert [check.status for check in diagnosis.usb_memory(driver)] == [status]
