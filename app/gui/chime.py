"""A sound that carries across the room. Qt's own beep is silent on most Linux desktops."""

import contextlib
import io
import shutil
import subprocess
import sys
import threading
import wave

import numpy as np
from PySide6.QtWidgets import QApplication

from ...core.errors import StorageError
from ...storage.files import user_folder, write_file

RATE_HZ = 22050
TUNES_HZ = {
    "done": (660, 880, 1320),
    "step": (1320,),  # the image has shown the polarizer out, or back
    "refit": (1320, 880, 660),
    "next": (880, 1320),  # the scene may be changed
    "trouble": (440, 330, 440, 330),
}
_PLAYERS = ("pw-play", "paplay", "aplay", "afplay")


def tune_wav(name: str) -> bytes:
    time_s = np.arange(int(0.22 * RATE_HZ)) / RATE_HZ
    envelope = np.minimum(time_s / 0.005, 1) * (1 - time_s / time_s[-1])
    notes = [envelope * np.sin(2 * np.pi * pitch_hz * time_s) for pitch_hz in TUNES_HZ[name]]
    content = io.BytesIO()
    with wave.open(content, "wb") as sound:
        sound.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
        sound.writeframes((24000 * np.concatenate(notes)).astype("<i2").tobytes())
    return content.getvalue()


def play(name: str) -> None:
    QApplication.beep()
    threading.Thread(target=_play, args=(name,), name="stokeslab-chime", daemon=True).start()


def _play(name: str) -> None:
    with contextlib.suppress(OSError, RuntimeError, StorageError, subprocess.TimeoutExpired):
        if sys.platform == "win32":
            import winsound

            winsound.PlaySound(tune_wav(name), winsound.SND_MEMORY)
            return
        path = user_folder() / f"{name}.wav"
        write_file(path, tune_wav(name), overwrite=True)
        for player in filter(None, map(shutil.which, _PLAYERS)):
            if not subprocess.run([player, path], capture_output=True, timeout=5).returncode:
                return
