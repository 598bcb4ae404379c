from helpers import small_settings, small_world

from stokeslab.acquisition import selftest
from stokeslab.drivers import IdsCamera, MountFault


def run(world, monkeypatch, confirm):
    monkeypatch.setattr(selftest, "open_camera", lambda *_: IdsCamera(clock=world.clock))
    return {check.name: check for check in selftest.self_test(small_settings(), confirm, world)}


def test_sound_devices_pass_every_part(install_ids_double, monkeypatch):
    world = small_world()
    firmware = install_ids_double(world)

    def hand(instruction):
        if "power" in instruction:
            world.mount.power_cycle(silent_s=0)
        world.lamp = float("Cap" not in instruction)
        firmware.plugged_in = "Unplug" not in instruction
        return True

    checks = run(world, monkeypatch, hand)
    assert {check.status for check in checks.values()} == {"ok"}
    assert {"Power cycle", "Linearity", "Dark level", "Unplugging"} <= checks.keys()
    assert "Width grid: from 32 by 8" in checks["Camera"].detail


def test_faults_are_named_and_one_device_does_not_hide_the_other(install_ids_double, monkeypatch):
    world = small_world()
    install_ids_double(world, missing=["BlackLevel"])
    world.mount.inject(MountFault.STALL, times=99)

    def cap(instruction):
        world.lamp = 0
        return "Cap" in instruction

    checks = run(world, monkeypatch, cap)
    assert (checks["Mount"].status, checks["Linearity"].status) == ("fail", "ok")
    assert "camera.black_dn = 64.0" in checks["Dark level"].remedy


def test_a_mount_that_needs_resends_does_not_pass(install_ids_double, monkeypatch):
    world = small_world()
    install_ids_double(world)
    world.mount.inject(MountFault.SENSOR, after_moves=3)
    assert run(world, monkeypatch, lambda _: False)["Moves"].status == "fail"
