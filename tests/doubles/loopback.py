"""The ELL14 emulator behind a loopback socket, so that pyserial's own port code runs."""

import contextlib
import select
import socket
import threading

from stokeslab.drivers.ell14.ports import READ_SLICE_S

_POLL_S = 0.002


@contextlib.contextmanager
def serve_on_loopback(emulator):
    """Serve an emulator that runs on a real clock; yields the `socket://` URL to use as a port."""
    stop = threading.Event()

    def relay(client):
        while emulator.plugged_in and not stop.is_set():
            if select.select([client], [], [], _POLL_S)[0]:
                if not (data := client.recv(256)):
                    return
                emulator.receive(data)
            client.sendall(emulator.take_output())

    def serve(listener):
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
