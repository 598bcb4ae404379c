"""The FLIR driver against the double's faults."""

import contextlib

import numpy as np
import pytest
from doubles.pyspin import install_pyspin_double
from doubles.pyspin_camera import FAULTS
from doubles.pyspin_nodes import SpinnakerException

from stokeslab.core import (
    CancelledError,
    DeviceError,
    DeviceLostError,
    DeviceNotFoundError,
    Exposure,
    RunControl,
    Simulation,
    TransientDeviceError,
)
from stokeslab.core.retry import with_retries
from stokeslab.core.rig import ROLES
from stokeslab.drivers import SimulatedRig
from stokeslab.drivers.flir.driver import FlirDriver
from stokeslab.drivers.flir.rig import FlirRig


@pytest.fixture
def install(monkeypatch):
    world = SimulatedRig(Simulation(size_px=24))
    return lambda **quirks: install_pyspin_double(monkeypatch, world, **quirks)


def open_rig(bench, **settings):
    return FlirRig(bench.settings(**settings), bench.world.clock)


def trigger_of(bench, frame_set):
    triggers = bench.triggers_of([frame.pixels for frame in frame_set.frames])
    assert len(set(triggers)) == 1, f"a set mixes the triggers {triggers}"
    return triggers[0]


def expose(rig, *times_us):
    return rig.set_exposures([Exposure(exposure_us=time_us) for time_us in times_us])


def roles_of(bench, method):
    return [role for called, role in bench.calls if called == method]


@pytest.mark.parametrize("seed", range(8))
def test_no_set_mixes_triggers_under_random_faults(install, seed):
    random = np.random.default_rng(seed)
    bench = install(seed=seed, stamp_at=("end", "start")[seed % 2], late_s=(0.1, 2.1, 5)[seed % 3])
    world, last, taken = bench.world, 0, 0
    with open_rig(bench) as rig:
        bench.fault_rate = 0.1
        for _ in range(12):
            world.sync_cable_in = random.random() > 0.1
            if random.random() < 0.4:
                expose(rig, *random.uniform(1000, 40_000, 3))
            take = rig.shoot if random.random() < 0.6 else rig.preview
            for _ in range(4):
                world.clock.sleep(random.choice([0, 0, 0.07, 0.5]))
                fired = bench.triggers
                with contextlib.suppress(TransientDeviceError):
                    trigger = trigger_of(bench, take())
                    assert trigger > (fired if take == rig.shoot else last)
                    last, taken = trigger, taken + 1
        assert taken > 15 and rig.refused_sets > 3
    assert bench.released


@pytest.mark.parametrize("fault", FAULTS)
def test_a_spoiled_shot_is_refused_and_the_next_is_whole(install, fault):
    bench = install()
    words = {"incomplete": "incomplete frame came from the left", "stray": "µs apart"}
    with open_rig(bench) as rig:
        rig.shoot()
        bench.inject("left", fault)
        with pytest.raises(TransientDeviceError, match=words.get(fault, "No frame .* the left")):
            rig.shoot()
        assert trigger_of(bench, rig.shoot()) == bench.triggers
        assert rig.refused_sets == 1


def test_a_whole_set_that_comes_late_is_not_taken_for_the_next(install):
    bench = install(lose_first_trigger=False, late_s=1.0)
    with open_rig(bench) as rig:
        for role in ROLES:
            bench.inject(role, "late")  # the throwaway's frames
        assert trigger_of(bench, rig.shoot()) == bench.triggers


@pytest.mark.parametrize("fault", ["ignored", "dropped", "incomplete"])
def test_the_preview_passes_over_a_spoiled_set(install, fault):
    bench = install()
    with open_rig(bench) as rig:
        first = trigger_of(bench, rig.preview())
        bench.inject("right", fault)
        assert trigger_of(bench, rig.preview()) == first + 2
        assert rig.refused_sets == 1


def test_the_preview_is_paced_for_the_longest_exposure(install):
    bench = install()
    with open_rig(bench) as rig:
        expose(rig, 300_000, 100_000, 200_000)
        assert set(np.diff([trigger_of(bench, rig.preview()) for _ in range(5)])) == {1}


def test_frame_numbers_may_wrap_but_not_outrun_the_triggers(install):
    bench = install()
    with open_rig(bench) as rig:
        bench.camera("left").frame_id = 2**64 - 2
        assert [rig.shoot().frames[0].frame_id for _ in range(2)] == [2**64 - 1, 0]
        bench.camera("left").frame_id += 1
        with pytest.raises(TransientDeviceError, match="frame numbers of the left"):
            rig.shoot()


def test_a_burst_runs_on_one_stream_that_the_primary_starts_last_and_stops_first(install):
    bench = install(wired_primary="left")
    with open_rig(bench, primary="left") as rig:
        bench.calls.clear()
        triggers = []
        for _ in range(4):
            rig.set_exposures(rig.exposures)
            triggers.append(trigger_of(bench, rig.shoot()))
    assert set(np.diff(triggers)) == {1}
    assert roles_of(bench, "BeginAcquisition") == ["middle", "right", "left"]
    assert roles_of(bench, "EndAcquisition") == ["left", "middle", "right"]
    assert bench.released


def test_drifting_clocks_are_followed(install):
    bench = install()
    with open_rig(bench) as rig:
        rig.shoot()
        bench.world.clock.sleep(3600)
        assert rig.shoot().spread_us < 150
        rig.preview()
        bench.world.clock.sleep(15)
        assert rig.preview().spread_us < 400
        expose(rig, 30e6, 30e6, 30e6)
        assert rig.shoot().spread_us < 150


@pytest.mark.parametrize("stamp_at", ["end", "start"])
@pytest.mark.parametrize("sides_us", [50_000, 100_000])
def test_the_wrong_edge_never_passes_for_synchrony(install, stamp_at, sides_us):
    bench = install(wrong_edge=True, stamp_at=stamp_at)
    with open_rig(bench) as rig:
        assert rig.readback()["Timestamps mark"] == f"the {stamp_at} of exposure"
        expose(rig, sides_us, 50_000, sides_us)
        for take in (rig.shoot, rig.preview):
            with pytest.raises(TransientDeviceError, match=r"rig\.edge"):
                take()


@pytest.mark.parametrize(
    "wiring, settings",
    [
        ({"wrong_edge": True}, {"edge": "falling"}),
        ({"wrong_edge": True}, {"invert_strobe": True}),
        (
            {"wired_lines": ("Line2", "Line0")},
            {"strobe_line": 2, "trigger_line": 0, "supply_3v3": False},
        ),
        ({"wired_primary": "right"}, {"primary": "right"}),
    ],
)
def test_other_wirings_work_once_the_settings_describe_them(install, wiring, settings):
    bench = install(**wiring)
    with open_rig(bench) as rig, pytest.raises(TransientDeviceError):
        rig.shoot()
    with open_rig(bench, **settings) as rig:
        assert rig.shoot().spread_us < 150


def test_what_no_chunk_carries_is_read_back(install):
    bench = install(slow_link=["right"], row_us=2, adc_depths=("Bit10", "Bit12"))
    with open_rig(bench, bandwidth_mb_per_s=100) as rig:
        assert expose(rig, 701, 701, 701)[0].exposure_us == 700
        assert rig.shoot().frames[0].exposure.exposure_us == 700
        facts = rig.readback()
    for name in ("BalanceRatioRed", "BalanceRatioBlue", "BlackLevelClampingEnable"):
        assert float(facts[f"left.{name}"]) == 1
    assert (facts["left.AdcBitDepth"], facts["left.LUTEnable"]) == ("Bit12", "0")
    assert 99.9e6 < int(facts["left.DeviceLinkThroughputLimit"]) <= 100e6
    assert int(facts["right.DeviceLinkThroughputLimit"]) <= 40e6


@pytest.mark.parametrize("name", ["GammaEnable", "BalanceRatio", "AdcBitDepth", "ExposureTime"])
def test_a_setting_that_does_not_take_is_named(install, name):
    bench = install()
    bench.camera("right").features.stuck.add(name)
    with pytest.raises(DeviceError, match=f"right camera .* reads {name}") as caught:
        open_rig(bench)
    assert bench.released, caught


@pytest.mark.parametrize("change", [{"ExposureTime": 500.0}, {"ReverseX": True}, {"Width": 8}])
def test_a_frame_that_contradicts_the_settings_is_refused(install, change):
    bench = install()
    with open_rig(bench) as rig:
        rig.shoot()
        bench.camera("left").features.values |= change
        with pytest.raises(DeviceError):
            rig.shoot()
    assert bench.released


def test_a_change_that_fails_halfway_leaves_the_old_exposures_in_force(install):
    bench = install(row_us=2)

    def time_out(role, name):
        if role == "right":
            raise SpinnakerException("TIMEOUT")

    with open_rig(bench) as rig:
        bench.on_write = time_out
        with pytest.raises(TransientDeviceError):
            expose(rig, 500, 500, 500)
        bench.on_write = lambda *_: None
        assert {frame.exposure.exposure_us for frame in rig.shoot().frames} == {20_000}


def test_one_error_lists_every_missing_camera_and_those_connected(install):
    bench = install()
    left, middle, right = bench.world.serials
    bench.world.unplugged.add("right")
    with pytest.raises(DeviceNotFoundError) as caught:
        open_rig(bench, left_serial=None)
    assert caught.value.cause == (
        f"The left camera has no serial number in the settings. The right camera ({right}) is not "
        f"connected. Connected FLIR cameras: {middle}, {left}."
    )
    assert bench.released and not bench.calls


def test_a_primary_that_sends_nothing_does_not_open(install):
    bench = install()
    bench.inject("middle", "dropped", times=99)
    with pytest.raises(DeviceError, match=r"middle camera .* sends no frame.*SpinView") as caught:
        open_rig(bench)
    assert bench.released, caught


def test_a_busy_camera_is_named_and_the_others_are_released(install):
    bench = install(busy=["right"])
    with pytest.raises(DeviceNotFoundError, match=r"right camera .* in use.*SpinView") as caught:
        open_rig(bench)
    assert bench.released, caught


@pytest.mark.parametrize("interrupted", [False, True])
def test_everything_is_released_wherever_opening_fails(install, interrupted):
    writes = []
    bench = install()
    bench.on_write = lambda *write: writes.append(write)
    open_rig(bench).close()
    for failing in range(0, len(writes), 7):
        bench, countdown = install(), iter(range(failing, -1000, -1))

        def fail(role, name, countdown=countdown):
            if next(countdown) == 0:
                raise KeyboardInterrupt if interrupted else SpinnakerException("IO")

        bench.on_write = fail
        with pytest.raises(KeyboardInterrupt if interrupted else DeviceLostError) as caught:
            open_rig(bench)
        assert bench.released, (writes[failing], caught)


def test_a_camera_unplugged_in_mid_shot_is_lost_and_a_kept_error_holds_nothing(install):
    bench = install()
    with open_rig(bench) as rig:
        rig.shoot()
        bench.on_write = lambda _, name: "Trigger" in name and bench.world.unplugged.add("left")
        with pytest.raises(DeviceLostError, match="left camera") as caught:
            rig.shoot()
    assert bench.released, caught


def test_a_leaked_reference_is_reported_and_the_rig_opens_again(install, caplog):
    bench = install()
    with open_rig(bench):
        bench.leak_reference()
    assert "Restart stokeslab" in caplog.text
    assert roles_of(bench, "DeInit") == list(ROLES)
    with open_rig(bench) as rig:
        trigger_of(bench, rig.shoot())


def test_too_little_usb_memory_is_explained(install):
    bench = install(usb_memory_mb=0.006)
    with open_rig(bench) as rig:
        with pytest.raises(DeviceError, match="usbfs_memory_mb=1000") as caught:
            rig.shoot()
        assert not any(camera.streaming for camera in bench.cameras)
    assert bench.released, caught


@pytest.mark.parametrize("take, exposure_us", [("shoot", 20e6), ("preview", 800_000)])
def test_a_wait_ends_as_soon_as_it_is_cancelled(install, take, exposure_us):
    bench = install()
    clock = bench.world.clock

    class Impatient(RunControl):
        def check(self):
            if clock.now_s() > start_s + 0.5:
                self.cancel()
            super().check()

    with open_rig(bench) as rig:
        expose(rig, *[exposure_us] * 3)
        start_s = clock.now_s()
        with pytest.raises(CancelledError):
            getattr(rig, take)(Impatient())
        assert clock.now_s() < start_s + 0.6
        assert trigger_of(bench, rig.shoot()) == bench.triggers


def test_listing_opens_no_camera_and_does_not_disturb_an_open_rig(install):
    bench = install()
    assert {info.serial for info in FlirDriver().find()} == set(bench.world.serials)
    assert bench.released and not bench.calls
    with open_rig(bench) as rig:
        FlirDriver().find()
        rig.shoot()
    assert bench.released


def test_a_busy_computer_does_not_put_the_clocks_apart(install):
    with open_rig(install(held_up_share=0.5)) as rig:
        for _ in range(10):
            assert np.ptp(rig.shoot().start_offsets_us) < 200


@pytest.mark.parametrize(
    "quirks, white_dn",
    [
        ({"adc_depths": ("Bit8", "Bit10")}, 65472),
        ({"adc_depths": ("Bit10", "Bit12")}, 65520),
        ({"adc_depths": ("Bit10", "Bit14", "Bit12")}, 65532),
        ({"adc_depths": ("Bit10",)}, 65472),
    ],
)
def test_the_deepest_conversion_is_taken_and_sets_the_white_level(install, quirks, white_dn):
    bench = install(**quirks)
    with open_rig(bench) as rig:
        expose(rig, 5e6, 5e6, 5e6)
        shot = rig.shoot()
        assert rig.sensor.white_dn == shot.sensor.white_dn == white_dn
        assert shot.frames[1].pixels.max() == min(white_dn, bench.world.sensor_format.white_dn)
        assert rig.preview().sensor.white_dn == 255


@pytest.mark.parametrize("row_us", [68.0, 68.57])
def test_exposures_are_the_nearest_rows_and_can_be_set_again_as_read(install, row_us):
    with open_rig(install(row_us=row_us)) as rig:
        for wanted_us in (100, 701, 755, 8333, 20_000):
            held = expose(rig, wanted_us, 2 * wanted_us, 3 * wanted_us)
            times_us = np.array([exposure.exposure_us for exposure in held])
            assert np.abs(times_us - wanted_us * np.arange(1, 4)).max() <= row_us / 2
            assert tuple(frame.exposure for frame in rig.shoot().frames) == held
            assert expose(rig, *np.floor(times_us - 0.01)) == held


@pytest.mark.parametrize("take", ["shoot", "preview"])
def test_an_error_tells_which_cameras_fell_silent(install, take):
    bench = install()
    with open_rig(bench) as rig:
        bench.world.sync_cable_in = False
        with pytest.raises(DeviceError) as caught:
            with_retries(getattr(rig, take), "The shot", RunControl())
        assert caught.value.roles == ("left", "right")
        bench.world.unplugged.add("right")
        with pytest.raises(DeviceLostError, match="right camera") as caught:
            getattr(rig, take)()
        assert caught.value.roles == ("right",)
