"""The ELL14 driver against the traps of the protocol and of the `elliptec` package."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stokeslab.core import (
    CancelledError,
    DeviceError,
    DeviceLostError,
    DeviceNotFoundError,
    RunControl,
    TransientDeviceError,
)
from stokeslab.core.control import VirtualClock
from stokeslab.drivers import Ell14, MountFault
from stokeslab.drivers.ell14.line import Reply, parse_reply
from stokeslab.drivers.simulated.ell14_emulator import Ell14Emulator
from stokeslab.drivers.simulated.ports import EmulatedPort
from stokeslab.drivers.simulated.unit import MountErrors

FATAL = {MountFault.THERMAL, MountFault.OVER_CURRENT, MountFault.PORT_VANISHES}


@pytest.fixture
def emulator():
    return Ell14Emulator(VirtualClock())


def connect(emulator, **options):
    return Ell14(EmulatedPort(emulator), clock=emulator.clock, **options)


def sent_moves(emulator):
    return [request for request in emulator.requests if request[1:3] == "ma"]


def test_replies_of_real_mounts_are_understood():
    identity = parse_reply(b"0IN0E1140112420251801016800023000\r\n", "0").value
    assert (identity["Serial No."], identity["Pulse/Rev"]) == ("11401124", 143360)
    assert identity["Thread"] == "Metric"
    assert parse_reply(b"0IN0E1140112420251881016800023000\r\n", "0").value["Thread"] == "Imperial"
    assert parse_reply(b"0POFFFFFFFB\r\n", "0") == Reply("PO", -5)
    assert parse_reply(b"2GS0A\r\n", "2") == Reply("GS", 10)


@pytest.mark.parametrize(
    "line",
    [b"0PO0000460\r\n", b"1PO00004600\r\n", b"0HO00004600\r\n", b"0PO00004600", b"\xff\xfe\r\n",
     b"\r\n", b"0PO000046000\r\n", b"0PO0000460G\r\n"],
)  # fmt: skip
def test_wrong_replies_are_not_believed(line):
    assert parse_reply(line, "0") is None


@given(st.binary(max_size=40))
def test_junk_never_raises_and_never_hides_the_reply_after_it(junk):
    parse_reply(junk + b"\r\n", "0")
    assert parse_reply(junk + b"0PO0000018E\r\n", "0") == Reply("PO", 398)


DIGITS = {"PO": 8, "BO": 8, "GJ": 8, "GS": 2, "BS": 2, "IN": 30}
HEX = "0123456789ABCDEF"
REPLIES = st.sampled_from(sorted(DIGITS)).flatmap(
    lambda code: st.tuples(
        st.sampled_from(HEX),
        st.just(code),
        st.text(HEX, min_size=DIGITS[code], max_size=DIGITS[code]),
    )
)


@given(REPLIES)
def test_every_well_formed_reply_is_read_at_its_own_address_alone(reply):
    address, code, digits = reply
    line = f"{address}{code}{digits}\r\n".encode()
    parsed = parse_reply(line, address)
    assert parsed.code == code
    if code == "IN":
        assert parsed.value["Pulse/Rev"] == int(digits[-8:], 16)
    else:
        assert parsed.value == int.from_bytes(bytes.fromhex(digits), "big", signed=len(digits) == 8)
    assert parse_reply(line, HEX[HEX.index(address) - 1]) is None


@given(REPLIES, st.integers(0, 255))
def test_a_lost_or_added_byte_never_gives_another_value(reply, byte):
    line, address = "".join(reply).encode() + b"\r\n", reply[0]
    for at in range(len(line)):
        assert parse_reply(line[:at] + line[at + 1 :], address) is None
        longer = line[:at] + bytes([byte]) + line[at:]
        assert parse_reply(longer, address) in (None, parse_reply(line, address))


def test_targets_are_rounded_absolute_and_within_one_turn(emulator):
    mount = connect(emulator)
    for angle_deg in (1, 3, 45, 179, -1, 365):
        mount.move_to(angle_deg)
    targets = ["0000018E", "000004AB", "00004600", "00011672", "00022E72", "000007C7"]
    assert sent_moves(emulator) == [f"0ma{target}" for target in targets]
    commands = {request[1:3] for request in emulator.requests}
    assert commands == {"in", "gs", "sj", "gj", "ho", "gp", "ma"}


@pytest.mark.parametrize("fault", sorted(set(MountFault) - FATAL, key=str))
def test_after_one_fault_every_move_still_reports_its_own_angle(emulator, fault):
    mount = connect(emulator)
    emulator.inject(fault, after_moves=1)
    for angle_deg in (1, 2, 3, 4):
        assert mount.move_to(angle_deg) == pytest.approx(angle_deg, abs=0.01)
        if (fault, angle_deg) == (MountFault.BUTTON, 2):
            with pytest.raises(TransientDeviceError):
                mount.confirm_angle()
        else:
            mount.confirm_angle()
            assert emulator.true_angle_deg == pytest.approx(angle_deg, abs=0.06)


def test_a_lasting_stall_ends_after_three_resends(emulator):
    mount = connect(emulator)
    emulator.inject(MountFault.STALL, times=4)
    with pytest.raises(DeviceError, match=r"4 times.*stall.*rubs"):
        mount.move_to(30)
    assert len(sent_moves(emulator)) == 4
    assert mount.move_to(30) == pytest.approx(30, abs=0.01)


@pytest.mark.parametrize("fault", [MountFault.THERMAL, MountFault.OVER_CURRENT])
def test_faults_that_could_harm_the_motor_are_not_retried(emulator, fault):
    mount = connect(emulator)
    emulator.inject(fault)
    with pytest.raises(DeviceError) as raised:
        mount.move_to(30)
    assert not isinstance(raised.value, TransientDeviceError)
    assert len(sent_moves(emulator)) == 1


def test_a_vanished_port_is_reported_and_closes_quietly(emulator):
    with connect(emulator) as mount:
        emulator.inject(MountFault.PORT_VANISHES)
        with pytest.raises(DeviceLostError, match="USB cable"):
            mount.move_to(30)


def test_a_mount_that_stays_off_is_given_up(emulator):
    mount = connect(emulator)
    mount.move_to(10)
    emulator.power_cycle(silent_s=1e6)
    with pytest.raises(DeviceLostError, match="power supply"):
        mount.move_to(20)
    assert emulator.clock.now_s() < 60


@pytest.mark.parametrize("angle_deg", [0, 50])
def test_a_power_cycle_during_a_pause_is_noticed_even_at_zero(emulator, angle_deg):
    mount = connect(emulator)
    mount.move_to(angle_deg)
    emulator.power_cycle()
    emulator.clock.sleep(60)
    mount.move_to(angle_deg + 1)
    assert emulator.true_angle_deg == pytest.approx(angle_deg + 1, abs=0.06)


def test_the_reply_to_a_cancelled_move_is_not_taken_for_the_next(emulator):
    mount, control = connect(emulator), RunControl()
    mount.move_to(0)
    receive = emulator.receive
    emulator.receive = lambda data: (receive(data), b"ma" in data and control.cancel())
    with pytest.raises(CancelledError):
        mount.move_to(170, control)
    with pytest.raises(TransientDeviceError):
        mount.confirm_angle()
    assert mount.move_to(20) == pytest.approx(20, abs=0.01)
    assert emulator.true_angle_deg == pytest.approx(20, abs=0.06)


@pytest.mark.parametrize("duty_cycle", [0.2, 0.4, 0.6])
def test_the_motor_rests_as_much_as_its_duty_cycle_asks_and_little_more(emulator, duty_cycle):
    mount = connect(emulator, duty_cycle=duty_cycle)
    for angle_deg in range(180):
        mount.move_to(angle_deg)
    assert 0.93 * duty_cycle < emulator.driven_s / emulator.clock.now_s() < 1.015 * duty_cycle


def test_threads_do_not_swap_replies(emulator):
    mount = connect(emulator)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(mount.move_to, range(40))) == pytest.approx(range(40), abs=0.01)


@pytest.mark.parametrize("leftover", [b"0ma0000", b"0gp", b"0ma00010000", b"0zz"])
def test_connecting_survives_what_another_program_left(emulator, leftover):
    emulator.receive(leftover)
    assert connect(emulator).move_to(5) == pytest.approx(5, abs=0.01)


@pytest.mark.parametrize(
    "quirks, cause", [({"model": 0x09}, "ELL9, not an ELL14"), ({"address": "3"}, "No ELL14")]
)
def test_another_device_is_named_and_its_port_released(quirks, cause):
    clock = VirtualClock()
    port = EmulatedPort(Ell14Emulator(clock, **quirks))
    with pytest.raises(DeviceNotFoundError, match=cause):
        Ell14(port, clock=clock)
    assert not port.is_open


def test_a_missing_port_is_an_error_even_as_a_path(tmp_path):
    with pytest.raises(DeviceNotFoundError, match="cannot be opened"):
        Ell14(Path(tmp_path, "ttyNone"))


@pytest.mark.skipif(os.name != "posix", reason="Windows has no pty")
def test_a_port_in_use_is_refused():
    from stokeslab.drivers.ell14.ports import open_serial_port

    master, slave = os.openpty()
    with open_serial_port(os.ttyname(slave)), pytest.raises(DeviceNotFoundError, match="Another"):
        Ell14(os.ttyname(slave))
    os.close(master)
    os.close(slave)


def test_the_emulator_frames_requests_as_the_manual_says(emulator):
    def answer(*pieces, pause_s=0.0):
        for piece in pieces:
            emulator.receive(piece)
            emulator.clock.sleep(pause_s)
        emulator.clock.sleep(1)
        return emulator.take_output()

    assert answer(b"0g", b"s\r\n\x07") == b"0GS00\r\n"
    assert answer(b"0g", b"s", b"\r", pause_s=2.1) == b""
    assert answer(b"0m\r0gs") == b"0GS00\r\n"
    assert answer(b"1gs") == b""
    assert answer(b"0xy") + answer(b"0gs") + answer(b"0gs") == b"0GS03\r\n0GS03\r\n0GS00\r\n"


def ignore_once(emulator, command):
    receive, pending = emulator.receive, [command]
    emulator.receive = lambda data: pending.pop() if data[1:3] in pending else receive(data)


def test_a_missed_request_neither_loses_the_homed_mark_nor_costs_a_homing(emulator):
    mount = connect(emulator)
    ignore_once(emulator, b"sj")
    mount.move_to(0)
    ignore_once(emulator, b"gp")
    mount.confirm_angle()
    emulator.power_cycle(silent_s=0)
    mount.move_to(1)
    assert emulator.true_angle_deg == pytest.approx(1, abs=0.06)
    assert emulator.requests.count("0ho0") == 2


def test_overheating_is_not_retried_even_if_only_the_status_tells(emulator):
    mount = connect(emulator)
    emulator.inject(MountFault.THERMAL)
    send = emulator._send
    emulator._send = lambda reply, at_s: (
        (at_s == emulator._stops_s and "GS" in reply) or send(reply, at_s)
    )
    with pytest.raises(DeviceError, match="overheating"):
        mount.move_to(30)
    assert emulator.requests[-2:] == [*sent_moves(emulator), "0gs"]


@pytest.mark.parametrize("fault", [MountFault.THERMAL, MountFault.OVER_CURRENT])
def test_a_grave_fault_leaves_no_angle_and_is_not_blamed_for_the_next(emulator, fault):
    mount = connect(emulator)
    mount.move_to(10)
    emulator.inject(fault)
    with pytest.raises(DeviceError):
        mount.move_to(30)
    assert mount.angle_deg is None
    emulator.inject(MountFault.LOST_REPLY)
    assert mount.move_to(30) == pytest.approx(30, abs=0.01)


def test_idle_time_after_a_cancelled_move_counts_as_rest(emulator):
    mount, control = connect(emulator), RunControl()
    receive = emulator.receive
    emulator.receive = lambda data: (receive(data), b"ma" in data and control.cancel())
    with pytest.raises(CancelledError):
        mount.move_to(10, control)
    emulator.clock.sleep(60)
    start_s = emulator.clock.now_s()
    mount.move_to(11)
    assert emulator.clock.now_s() - start_s < 0.5


@pytest.mark.parametrize("landing_deg", [0.08, 0.2])
@pytest.mark.parametrize("fault", [None, MountFault.DOUBLED_REPLY])
def test_a_unit_that_lands_wide_reports_where_it_is_without_a_resend(emulator, landing_deg, fault):
    emulator.errors = MountErrors(landing_deg=landing_deg)
    mount, misses_deg = connect(emulator), []
    if fault:  # so that the last move's reply comes again, near enough to pass for this one's
        emulator.inject(fault, times=99)
    for target_deg in [10 + 0.15 * step for step in range(20)]:
        reached_deg = mount.move_to(target_deg)
        assert reached_deg == pytest.approx(emulator.true_angle_deg - emulator.home_deg, abs=0.004)
        misses_deg.append(abs(reached_deg - target_deg))
    assert max(misses_deg) > 0.06
    assert mount.repeated_moves == 0
    assert emulator.clock.now_s() < 20


@pytest.mark.parametrize("when", ["connecting", "moving", "confirming"])
def test_a_mount_that_cleans_itself_is_not_blamed_on_its_power(emulator, when):
    mount = connect(emulator)
    mount.move_to(10)
    emulator.start_cleaning()
    step = {"connecting": lambda: connect(emulator), "moving": lambda: mount.move_to(20)}
    with pytest.raises(DeviceError, match="cleans itself") as caught:
        step.get(when, mount.confirm_angle)()
    assert "power" not in str(caught.value)
    emulator.clock.sleep(600)
    mount.move_to(30)
    assert emulator.true_angle_deg == pytest.approx(30, abs=0.06)
