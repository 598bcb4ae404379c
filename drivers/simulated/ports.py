"""Two wires to the ELL14 emulator: a pyserial port in this process, and a loopback socket."""

import contextlib
import select
import socket
import threading
from collections.abc import Iterator
from typing import Any

import serial

from ..ell14.ports import READ_SLICE_S
from .ell14_emulator import Ell14Emulator

_POLL_S = 0.002


class EmulatedPort(serial.SerialBase):
    """Waits on the emulator's clock, so that a virtual one makes every time-out instant."""

    def __init__(self, emulator: Ell14Emulator) -> None:
        super().__init__()
        self._port = "the simulated port"
        self._emulator = emulator
        self._received = b""
        self.is_open = True

    @property
    def in_waiting(self) -> int:
        self._require_cable()
        self._received += self._emulator.take_output()
        return len(self._received)

    def read(self, size: int = 1, /) -> bytes:
        if not self.in_waiting:
            clock = self._emulator.clock
            clock.sleep(min(self._emulator.next_output_s() - clock.now_s(), READ_SLICE_S))
            self._received += self._emulator.take_output()
        data, self._received = self._received[:size], self._received[size:]
        return data

    def write(self, data: Any, /) -> int:
        self._require_cable()
        self._emulator.receive(bytes(data))
        return len(data)

    def close(self) -> None:
        self.is_open = False

    def _require_cable(self) -> None:
        if not self._emulator.plugged_in:
            raise serial.SerialException("device disconnected")


@contextlib.contextmanager
def serve_on_loopback(emulator: Ell14Emulator) -> Iterator[str]:
    """Serve an emulator that runs on a real clock; yields the `socket://` URL to use as a port."""
    stop = threading.Event()

    def relay(client: socket.socket) -> None:
        while emulator.plugged_in and not stop.is_set():
            if select.select([client], [], [], _POLL_S)[0]:
                if not (data := client.recv(256)):
                    return
                emulator.receive(data)
            client.sendall(emulator.take_output())

    def serve(listener: socket.socket) -> None:
        while not stop.is_set():
            if select.select([listener], [], [], READ_SLICE_S)[0]:
                with listener.accept()[0] as client, contextlib.suppress(ConnectionError):
                    relay(client)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve, args=(listener,), name="ell14-emulator")
        thread.start()
        try:
            yield f"socket://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            stop.set()
            thread.join()
