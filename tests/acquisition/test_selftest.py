import pytest
from helpers import small_settings, small_world, warm_up

from stokeslab.acquisition.diagnostics import diagnosis, rig_selftest, sweep_selftest
from stokeslab.drivers import IdsCamera, MountFault
from stokeslab.drivers.flir import library as flir_library
from stokeslab.drivers.ids import library as ids_library


def run(world, confirm):
    openers = lambda: IdsCamera(clock=world.clock), world.open_mount
    checks = sweep_selftest.self_test(small_settings(), confirm, *openers, world.clock)
    return {check.name: check for check in checks}


def test_sound_devices_pass_every_part(install_ids_double):
    world = small_world()
    firmware = install_ids_double(world)

    def hand(instruction):
        if "power" in instruction:
            world.mount.power_cycle(silent_s=0)
        world.lamp = float("Cap" not in instruction)
        firmware.plugged_in = "Unplug" not in instruction
        return True

    checks = run(world, hand)
    assert {check.status for check in checks.values()} == {"ok"}
    assert {"Power cycle", "Linearity", "Dark level", "Unplugging"} <= checks.keys()
    assert "Width grid: from 32 by 8" in checks["Camera"].detail


def test_faults_are_named_and_one_device_does_not_hide_the_other(install_ids_double):
    world = small_world()
    black_dn = warm_up(world)
    install_ids_double(world, missing=["BlackLevel"])
    world.mount.inject(MountFault.STALL, times=99)

    def cap(instruction):
        world.lamp = 0
        return "Cap" in instruction

    checks = run(world, cap)
    assert (checks["Mount"].status, checks["Linearity"].status) == ("fail", "ok")
    advised = checks["Dark level"].remedy.partition("camera.black_dn = ")[2].rstrip(".")
    assert float(advised) == pytest.approx(black_dn, abs=0.07)  # it has one decimal


def test_a_mount_that_needs_resends_does_not_pass(install_ids_double):
    world = small_world()
    install_ids_double(world)
    world.mount.inject(MountFault.SENSOR, after_moves=3)
    assert run(world, lambda _: False)["Moves"].status == "fail"


def test_a_mount_that_still_starts_up_is_not_taken_for_proof(install_ids_double):
    world = small_world()
    install_ids_double(world)

    def hand(instruction):
        if "power" in instruction:
            kept = world.mount._jog_pulses
            world.mount.power_cycle()
            world.mount._jog_pulses = kept
        return "power" in instruction

    assert run(world, hand)["Power cycle"].status == "warn"


@pytest.mark.parametrize("lamp, verdict", [(60, "ok"), (1e4, "Too bright"), (0, "Too dark")])
def test_linearity_allows_for_rounded_exposures(install_ids_double, monkeypatch, lamp, verdict):
    world = small_world()
    install_ids_double(world)
    world.lamp = lamp
    set_exposure = IdsCamera.set_exposure

    def coarsely(camera, exposure):
        rounded = {"exposure_us": 64 * round(exposure.exposure_us / 64)}
        return set_exposure(camera, exposure.model_copy(update=rounded))

    monkeypatch.setattr(IdsCamera, "set_exposure", coarsely)
    check = run(world, lambda _: False)["Linearity"]
    assert check.status == verdict or check.detail.startswith(verdict)


def test_an_unforeseen_error_of_an_sdk_becomes_a_line_of_the_report(monkeypatch):
    def surprise(*_):
        raise AttributeError("no such method")

    monkeypatch.setattr(ids_library, "import_sdk", surprise)
    monkeypatch.setattr(flir_library, "Spinnaker", surprise)
    checks = [
        *diagnosis.diagnose(),
        *sweep_selftest.self_test(small_settings(), lambda _: False),
        *rig_selftest.self_test_rig(small_settings().rig, lambda _: False),
    ]
    failed = {check.name for check in checks if "no such method" in check.detail}
    assert failed >= {"IDS camera", "FLIR camera", "Camera", "Rig"}
