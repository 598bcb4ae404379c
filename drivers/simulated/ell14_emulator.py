"""An ELL14 that speaks the byte protocol, with the faults that real ones are known for."""

import heapq
import random
from enum import Enum, auto

from ...core.control import Clock
from .unit import MountErrors

BYTE_S = 10 / 9600
REQUEST_GAP_S = 2.0
STALL_S = 2.5
POWER_UP_S = 15.0
CLEANING_S = 300.0
TOP_SPEED_DEG_PER_S = 430.0
MOVE_OVERHEAD_S = 0.2
HOMING_SCATTER_DEG = 0.05
LEAST_LANDING_PULSES = 3
FACTORY_JOG_PULSES = 0x7C7
_DATA_DIGITS = {"ho": 1, "ca": 1, "sv": 2, "ma": 8, "mr": 8, "sj": 8, "so": 8}


class MountFault(Enum):
    """What can go wrong with one move of the emulated mount; see `SimulatedBench.mount.inject`."""

    STALL = auto()
    THERMAL = auto()
    SENSOR = auto()
    MOTOR = auto()
    OVER_CURRENT = auto()
    RESERVED_STATUS = auto()
    BUSY_FIRST = auto()
    LATE_REPLY = auto()
    VERY_LATE_REPLY = auto()
    LOST_REPLY = auto()
    SPLIT_REPLY = auto()
    CUT_REPLY = auto()
    DOUBLED_REPLY = auto()
    LOST_DIGIT = auto()
    OTHER_ADDRESS = auto()
    OTHER_CODE = auto()
    JUNK = auto()
    IGNORED = auto()
    LANDS_FAR = auto()
    LANDS_AT_ZERO = auto()
    BUTTON = auto()
    POWER_CYCLE = auto()
    PORT_VANISHES = auto()


_ERROR_STATUS = {
    MountFault.STALL: 0x02,
    MountFault.THERMAL: 0x08,
    MountFault.SENSOR: 0x0A,
    MountFault.MOTOR: 0x0B,
    MountFault.OVER_CURRENT: 0x0D,
    MountFault.RESERVED_STATUS: 0x0E,
}


class Ell14Emulator:
    """An emulated ELL14. Once it is homed, its counter gives `true_angle_deg` within `errors`."""

    def __init__(
        self,
        clock: Clock,
        seed: int = 0,
        *,
        address: str = "0",
        model: int = 0x0E,
        pulses_per_turn: int = 143360,
        start_deg: float = 0.0,
        unhomed_deg: float | None = None,
        serial: str = "00000001",
    ) -> None:
        self.clock = clock
        self.errors = MountErrors()
        self.plugged_in = True
        self.moves = 0
        self.driven_s = 0.0
        self.requests: list[str] = []
        """The latest requests, for tests to look at."""
        self._random = random.Random(seed)
        self._address = address
        self._model, self._serial = model, serial
        self.speed_percent = 100
        self._pulses_per_turn = pulses_per_turn
        self._faults: list[tuple[range, MountFault]] = []
        self._request = ""
        self._last_byte_s = 0.0
        self._outgoing: list[tuple[float, int, bytes]] = []
        self._sent = 0
        self._status = 0
        self._jog_pulses = FACTORY_JOG_PULSES
        self._counter = round(start_deg * pulses_per_turn / 360)
        self._zero_deg = self._random.uniform(10, 170) if unhomed_deg is None else unhomed_deg
        self._left_deg = self._resting_deg
        self._started_s = self._stops_s = self._deaf_until_s = self._busy_until_s = -1e9

    def inject(self, fault: MountFault, after_moves: int = 0, times: int = 1) -> None:
        """Spoil `times` absolute moves in a row, after letting `after_moves` pass."""
        first = self.moves + after_moves
        self._faults.append((range(first, first + times), fault))

    def clear_faults(self) -> None:
        self._faults = []

    @property
    def true_angle_deg(self) -> float:
        return (angle_deg := self.nominal_angle_deg) + self.errors.at(angle_deg)

    @property
    def home_deg(self) -> float:
        """The nominal angle at which the counter reads 0. Every homing moves it a little."""
        return self._zero_deg

    @property
    def nominal_angle_deg(self) -> float:
        """Where the mount would stand if its encoder were perfect."""
        now_s = self.clock.now_s()
        if now_s >= self._stops_s:
            return self._resting_deg
        share = max(now_s - self._started_s, 0) / (self._stops_s - self._started_s)
        return self._left_deg + share * (self._resting_deg - self._left_deg)

    def power_cycle(self, silent_s: float = POWER_UP_S) -> None:
        """The motor scan turns the mount, and the counter starts from 0 wherever that ends."""
        self._zero_deg = self._resting_deg + self._random.uniform(5, 40)
        self._counter, self._status, self._jog_pulses = 0, 0, FACTORY_JOG_PULSES
        self.speed_percent = 100
        self._outgoing.clear()
        self._stops_s = self.clock.now_s()
        self._deaf_until_s = self._stops_s + silent_s

    def start_cleaning(self, duration_s: float = CLEANING_S) -> None:
        """Run the cleaning cycle that another program asked for, answering only "busy"."""
        self._counter = self._random.randrange(self._pulses_per_turn)
        self._busy_until_s = self.clock.now_s() + duration_s

    def press_button(self) -> None:
        """Jog one step, as the buttons on the board do."""
        start_s = max(self.clock.now_s(), self._stops_s) + 0.002
        self._send("BS01", start_s)
        self._counter += self._jog_pulses
        self._send("BO" + _hex32(self._counter), start_s + 0.01)

    def receive(self, data: bytes) -> None:
        now_s = self.clock.now_s()
        if now_s - self._last_byte_s > REQUEST_GAP_S:
            self._request = ""
        self._last_byte_s = now_s
        for index, character in enumerate(data.decode("latin-1"), 1):
            if character == "\r":
                self._request = ""
            elif character not in "\n\x07":
                self._request += character
            if len(self._request) == 3 + _DATA_DIGITS.get(self._request[1:3], 0):
                request, self._request = self._request, ""
                self.requests = [*self.requests[-999:], request]
                arrived_s = now_s + index * BYTE_S
                if request[0] == self._address and arrived_s >= self._deaf_until_s:
                    self._obey(request[1:3], request[3:], arrived_s)

    def next_output_s(self) -> float:
        return self._outgoing[0][0] if self._outgoing else float("inf")

    def take_output(self) -> bytes:
        """The bytes that have crossed the wire by now."""
        output = b""
        while self.next_output_s() <= self.clock.now_s() + 1e-9:
            output += heapq.heappop(self._outgoing)[2]
        return output

    @property
    def _resting_deg(self) -> float:
        return self._zero_deg + 360 * self._counter / self._pulses_per_turn

    def _obey(self, command: str, data: str, now_s: float) -> None:
        try:
            number = int.from_bytes(bytes.fromhex(data.zfill(8)), "big", signed=True)
        except ValueError:
            command, number = "", 0
        if now_s < self._busy_until_s:
            self._send("GS09", now_s + 1.3)
        elif command == "in":
            pulses = self._pulses_per_turn if self._model in (0x0E, 0x12) else 0
            self._send(f"IN{self._model:02X}{self._serial}202517010168{pulses:08X}", now_s)
        elif command == "gs":
            self._send(f"GS{self._status:02X}", now_s)
            self._status = 0
        elif command == "gp":
            self._send("PO" + _hex32(self._counter + self._random.choice((-1, 0, 0, 1))), now_s)
        elif command == "gj":
            self._send("GJ" + _hex32(self._jog_pulses), now_s)
        elif command == "sj":
            self._jog_pulses = number
            self._send("GS00", now_s)
        elif command == "gv":
            self._send(f"GV{self.speed_percent:02X}", now_s)
        elif command == "sv" and 0 < number <= 100:
            self.speed_percent = number
            self._send("GS00", now_s)
        elif command == "ho":
            self._left_deg = self._resting_deg
            self._zero_deg = self._random.uniform(-HOMING_SCATTER_DEG, HOMING_SCATTER_DEG)
            self._counter = self._random.randint(-3, 3)
            self._run_motor(now_s, self._random.uniform(0.44, 1.0))
            self._send("PO" + _hex32(self._counter), self._stops_s)
        elif command == "mr":
            self._move(self._counter + number, None, now_s)
        elif command == "ma" and abs(number) < self._pulses_per_turn:
            fault = next((fault for span, fault in self._faults if self.moves in span), None)
            self.moves += 1
            self._move(number, fault, now_s)
        else:
            self._status = 0x04 if command == "ma" else 0x03
            self._send(f"GS{self._status:02X}", now_s)

    def _run_motor(self, now_s: float, duration_s: float) -> None:
        self._started_s = now_s
        self._stops_s = self._deaf_until_s = now_s + duration_s
        self.driven_s += duration_s

    def _move(self, target: int, fault: MountFault | None, now_s: float) -> None:
        if fault is MountFault.PORT_VANISHES:
            self.plugged_in = False
        elif fault is MountFault.POWER_CYCLE:
            self.power_cycle()
        if fault in (MountFault.PORT_VANISHES, MountFault.POWER_CYCLE, MountFault.IGNORED):
            return
        if fault is MountFault.LANDS_AT_ZERO or now_s - self._stops_s < 0.05:  # sent too soon
            target = 0
        elif fault is MountFault.LANDS_FAR:
            target += self._pulses_per_turn // 100
        elif fault in _ERROR_STATUS:
            target = (self._counter + target) // 2
        self._left_deg = self._resting_deg
        miss = round(self.errors.landing_deg * self._pulses_per_turn / 360)
        miss = max(miss, LEAST_LANDING_PULSES)
        self._counter = target + self._random.randint(-miss, miss)
        travel_s = abs(self._resting_deg - self._left_deg) / TOP_SPEED_DEG_PER_S
        travel_s *= 100 / self.speed_percent
        self._run_motor(now_s, STALL_S if fault is MountFault.STALL else MOVE_OVERHEAD_S + travel_s)
        if fault in _ERROR_STATUS:
            self._status = _ERROR_STATUS[fault]
            self._send(f"GS{self._status:02X}", self._stops_s)
            return
        for delay_s, data in self._position_reply(fault):
            self._transmit(data, self._stops_s + delay_s)
        if fault is MountFault.BUTTON:
            self.press_button()

    def _position_reply(self, fault: MountFault | None) -> list[tuple[float, bytes]]:
        """The pieces of a move's reply, each with its delay after the motor stops."""
        line = f"{self._address}PO{_hex32(self._counter)}\r\n".encode()
        spoiled: dict[MountFault | None, list[tuple[float, bytes]]] = {
            MountFault.BUSY_FIRST: [(-0.15, line[:1] + b"GS09\r\n"), (0, line)],
            MountFault.LATE_REPLY: [(2.5, line)],
            MountFault.VERY_LATE_REPLY: [(6.5, line)],
            MountFault.LOST_REPLY: [],
            MountFault.SPLIT_REPLY: [(0, line[:5]), (0.3, line[5:])],
            MountFault.CUT_REPLY: [(0, line[:7])],
            MountFault.DOUBLED_REPLY: [(0, line), (0.4, line)],
            MountFault.LOST_DIGIT: [(0, line[:10] + line[11:])],
            MountFault.OTHER_ADDRESS: [(0, (b"F" if line[:1] != b"F" else b"0") + line[1:])],
            MountFault.OTHER_CODE: [(0, line.replace(b"PO", b"HO"))],
            MountFault.JUNK: [(0, b"\xff\xfe?\r\n\r\nZ\x00" + line)],
        }
        return spoiled.get(fault, [(0, line)])

    def _send(self, reply: str, at_s: float) -> None:
        self._transmit(f"{self._address}{reply}\r\n".encode(), at_s)

    def _transmit(self, data: bytes, at_s: float) -> None:
        self._sent += 1
        heapq.heappush(self._outgoing, (at_s + len(data) * BYTE_S, self._sent, data))


def _hex32(number: int) -> str:
    return f"{number & 0xFFFFFFFF:08X}"
