"""Two Elliptec stages on one serial line."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import LANDING_DEG, small_world

from stokeslab.acquisition import open_bench
from stokeslab.core import CancelledError, DeviceError, InputError, RunControl, Settings
from stokeslab.drivers import Ell14, MountFault
from stokeslab.drivers.ell14 import bus
from stokeslab.drivers.registry import TURNTABLES
from stokeslab.drivers.simulated.ports import EmulatedPort


def test_stages_that_name_one_port_share_it_until_the_last_is_closed(monkeypatch):
    world, ports = small_world(), []

    def open_port(name):
        ports.append(EmulatedPort(world.mount, world.table))
        return ports[-1]

    monkeypatch.setattr(bus, "open_serial_port", open_port)
    monkeypatch.setattr("stokeslab.drivers.ell14.mount.Clock", lambda: world.clock)
    settings = Settings().changed(mount={"port": "COM3"}, turntable={"address": 1})
    with TURNTABLES.open(settings.table_on_its_port()) as table:
        with Ell14("COM3") as mount, pytest.raises(DeviceError, match="already in use"):
            Ell14("COM3")
        assert table.move_to(30) == pytest.approx(world.table.true_angle_deg, abs=LANDING_DEG)
        with pytest.raises(DeviceError, match="gone"):
            mount.move_to(10)
        assert (table.info.model, world.table.speed_percent) == ("Thorlabs ELL18", 50)
    assert [port.is_open for port in ports] == [False]
    with pytest.raises(InputError, match="both have address 0"):
        settings.changed(turntable={"address": 0}).table_on_its_port()


def test_two_threads_never_get_each_others_replies():
    world, angles_deg = small_world(), [10, 200, 35, 90]
    with world.open_mount() as mount, world.open_table() as table, ThreadPoolExecutor(2) as pool:
        turned = pool.map(lambda stage: [*map(stage.move_to, angles_deg)], (mount, table))
        assert [*turned] == [pytest.approx(angles_deg, abs=LANDING_DEG)] * 2
        assert mount.repeated_moves == table.repeated_moves == 0


def test_the_reply_to_a_stopped_turn_waits_for_the_table(caplog):
    class StoppedOnceTurning(RunControl):
        cancelled = property(lambda self: world.table.moves > 0)

    world, control = small_world(), StoppedOnceTurning()
    with world.open_mount() as mount, world.open_table() as table:
        table.home()
        with pytest.raises(CancelledError):
            table.move_to(120, control)
        for angle_deg in (20, 40):
            assert mount.move_to(angle_deg) == pytest.approx(angle_deg, abs=LANDING_DEG)
        asked = len(world.table.requests)
        assert table.move_to(60) == pytest.approx(60, abs=LANDING_DEG)
    assert "1ho0" not in world.table.requests[asked:]
    assert not caplog.records


def test_a_stalled_table_is_named_and_opened_again_at_its_speed():
    world = small_world()
    with open_bench(simulator=world) as bench:
        world.table.inject(MountFault.STALL, times=4)
        with pytest.raises(DeviceError, match="turntable reports a stall"):
            bench.turn_table(45, Settings())
        world.table.power_cycle(silent_s=0)
        bench.turn_table(45, Settings())
    assert (world.table.true_angle_deg, world.table.speed_percent) == (
        pytest.approx(45, abs=0.1),
        50,
    )
