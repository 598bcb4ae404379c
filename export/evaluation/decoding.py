"""From the arrays that a model saved to DoLP, AoLP and Stokes values, or to a refusal."""

import re
import zipfile
import zlib
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import numpy as np

from ...core import remedies
from ...core.errors import InputError
from ...reconstruction.analysis.scores import IMAGES, Polarimetry
from ...reconstruction.display.colours import subsample
from ...reconstruction.polarization import dolp_and_aolp, sum_channels
from ...storage.files import reporting_read_errors
from ...storage.outside.sources import JPEG_SUFFIXES, read_image
from ..sets.arrays import load_array
from ..sets.layouts import easypolar, polaranything
from .matching import PARTS, PredictionFiles

CHANNELS = ("dolp", "cos", "sin")
_ANGLE_UNITS = {"aolp": ("in radians", 1), "aolp_deg": ("in degrees", np.pi / 180)}
MAX_NPZ_BYTES = 4 * 2**30
OFF_CIRCLE = 0.03
"""How far from length 1 the (cos, sin) of a normalized prediction may be, at 9 pixels in 10."""


@dataclass(frozen=True)
class Reading:
    """How to read predictions that hold DoLP, cos 2φ and sin 2φ as three channels."""

    channels: str | None = None
    """The channels' order, such as "sin,cos,dolp". None is "dolp,cos,sin", checked for sense."""
    zero_to_one: bool = False
    """Whether floats hold (cos + 1) / 2 and (sin + 1) / 2, as 8- and 16-bit images always do."""

    @property
    def order(self) -> tuple[int, ...]:
        """The indices of the channels that hold DoLP, the cosine and the sine."""
        names = re.findall(r"\w+", (self.channels or ",".join(CHANNELS)).lower())
        if sorted(names) != sorted(CHANNELS):
            raise InputError(
                f"'{self.channels}' is not an order of channels.",
                "Name dolp, cos and sin once each, such as sin,cos,dolp.",
            )
        return tuple(map(names.index, CHANNELS))


def channels_text(order: tuple[int, ...]) -> str:
    return ",".join(CHANNELS[order.index(place)] for place in range(3))


class Decoder:
    """Reads one prediction. Afterwards `forms` say how it was read, and `cautions` what was odd."""

    def __init__(self, mask: np.ndarray, reading: Reading) -> None:
        self._mask, self._reading = mask, reading
        self._parts: dict[str, np.ndarray] = {}
        self.forms: list[str] = []
        self.cautions: list[str] = []

    def decode(self, files: PredictionFiles) -> Polarimetry:
        for part, path in files.items():
            if path.suffix.lower() in JPEG_SUFFIXES:
                self.cautions.append("JPEG compression adds errors of its own")
            if part == "arrays":
                for name, values in self._read_arrays(path).items():
                    self._take(name, values, f"{name} in {path}")
            else:
                is_array = path.suffix == ".npy"
                self._take(part, _read_npy(path) if is_array else read_image(path), str(path))
        parts, stokes = self._parts, self._stokes(next(iter(files.values())))
        dolp, aolp = (None, None) if stokes is None else dolp_and_aolp(sum_channels(stokes))
        images = {name: parts[name] for name in IMAGES if name in parts and stokes is None}
        return Polarimetry(parts.get("dolp", dolp), parts.get("aolp", aolp), stokes, images)

    def _read_arrays(self, path: Path) -> dict[str, np.ndarray]:
        try:
            with reporting_read_errors(path), path.open("rb") as file:
                held = np.lib.npyio.NpzFile(file)
                assert held.zip
                if sum(part.file_size for part in held.zip.infolist()) > MAX_NPZ_BYTES:
                    raise InputError(
                        f"{path} unpacks to over {MAX_NPZ_BYTES // 2**30} GB.",
                        "Save one sample in each file.",
                    )
                known = [name for name in held.files if name.lower() in PARTS]
                arrays = {PARTS[name.lower()]: held[name] for name in known}
                if not known and len(held.files) == 1:
                    return {"target": held[held.files[0]]}
        except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{path} is damaged ({error}).", "Save it again.") from error
        if not known or len(arrays) < len(known):
            raise InputError(
                f"It is not clear which arrays of {path} to score: {', '.join(held.files)}.",
                "Name them target, or dolp and aolp, or stokes.",
            )
        if unused := [name for name in held.files if name not in known]:
            self.cautions.append(f"These arrays are not used: {', '.join(unused)}")
        return arrays

    def _take(self, part: str, stored: np.ndarray, source: str) -> None:
        if stored.dtype.kind != "f" and stored.dtype not in (np.uint8, np.uint16):
            raise InputError(
                f"{source} holds {stored.dtype} values.", "Save floats, or 8 or 16 bits unsigned."
            )
        values = self._arranged(part, stored, source).astype(np.float32)
        is_integer = stored.dtype.kind == "u"
        kind = f"{8 * stored.itemsize}-bit" if is_integer else "float"
        if is_integer:
            self._scale(part, values, np.iinfo(stored.dtype).max, source)
        pixels_first = np.moveaxis(values, 0, 2) if part == "stokes" else values
        require_finite(pixels_first, self._mask, source)
        if part == "target":
            self.forms.append(f"{kind} [{channels_text(self._reading.order)}]")
            self._take_encoding(values, is_integer or self._reading.zero_to_one, source)
        elif part == "aolp_centred":
            if not is_integer:
                raise InputError(
                    f"{source} holds floats, where 0 to 65535 should stand for −90° to +90°.",
                    "Name its folder aolp if they are radians, or aolp_deg if they are degrees.",
                )
            self.forms.append(f"{kind} aolp from −90° to +90°")
            self._keep("aolp", (values - np.float32(0.5)) * np.float32(np.pi), source)
        elif part in ("aolp", "aolp_deg"):
            unit, to_radians = ("from 0 to 180°", np.pi) if is_integer else _ANGLE_UNITS[part]
            self.forms.append(f"{kind} aolp {unit}")
            if part == "aolp" and not is_integer and self._share(np.abs(values) > 2 * np.pi) > 0.01:
                raise InputError(
                    f"{source} holds angles past 2π, so they are not radians.",
                    "If they are degrees, call them aolp_deg.",
                )
            self._keep("aolp", values * np.float32(to_radians), source)
        else:
            self.forms.append(f"{kind} {part}")
            self._keep(part, values, source)

    def _arranged(self, part: str, stored: np.ndarray, source: str) -> np.ndarray:
        """The array as (H, W), (H, W, C) or (3, H, W, C), whether channels came first or last."""
        size, values = self._mask.shape, stored.squeeze()
        if part == "stokes":
            if values.shape in ((3, *size), (3, *size, 3)):
                return values.reshape(3, *size, -1)
            if values.shape == (*size, 3):
                return np.moveaxis(values, -1, 0)[..., None]
            raise wrong_size(source, stored.shape, size, "(3, H, W) or (3, H, W, 3)")
        if values.shape == (3, *size):
            values = np.moveaxis(values, 0, -1)
        if values.shape not in (size, (*size, 3)):
            raise wrong_size(source, stored.shape, size, "(H, W), (H, W, 3) or (3, H, W)")
        grey = values.ndim == 2 or bool((values[..., :1] == values[..., 1:]).all())
        if part == "target" and values.ndim == 2:
            raise InputError(
                f"{source} has one channel, where [ρ, cos 2φ, sin 2φ] has three.",
                "Say what it is by its name: NAME_dolp, NAME_aolp or NAME_aolp_deg.",
            )
        if part.startswith(("dolp", "aolp")):
            if not grey:
                raise InputError(
                    f"{source} is in colour, so it is not one {part} for each pixel.",
                    "Save the values themselves, in one channel.",
                )
            return values if values.ndim == 2 else values[..., 0]
        return values.reshape(*size, -1)

    def _scale(self, part: str, values: np.ndarray, white: int, source: str) -> None:
        if part in ("stokes", "s1", "s2"):
            raise InputError(
                f"{source} is unsigned, but S1 and S2 have a sign.", "Save them as floats."
            )
        # No encoding is dark all over: that would make both the cosine and the sine -1.
        if white > 255 and 0 < values.max() <= (white // 4 if part == "target" else 255):
            raise InputError(
                f"{source} has 16 bits, but its highest value is {values.max():g}.",
                "Scale it so that 65535 stands for 1.",
            )
        if white > 255 and 0 < values.max() <= 4095:  # unlike an encoding, these may be so low
            self.cautions.append(f"No {part} is over 4095 of 65535: is it 12 bits stored as 16?")
        if white == 255:
            self.cautions.append("8 bits limit DoLP PSNR to 59 dB; 16 bits or floats do not")
        values /= white

    def _take_encoding(self, values: np.ndarray, zero_to_one: bool, source: str) -> None:
        if self._share(np.abs(values).max(-1) > 2) > 0.5:
            raise InputError(
                f"{source} holds values up to {np.abs(values).max():g}: not [ρ, cos 2φ, sin 2φ].",
                f"Divide by 255 or 65535 if it was an image. {remedies.ZERO_TO_ONE}",
            )
        order = self._reading.order
        if self._reading.channels is None:
            _require_plausible(
                subsample(values, 128)[subsample(self._mask, 128)], zero_to_one, source
            )
        dolp, cosine, sine = (values[..., place] for place in order)
        if zero_to_one:
            cosine, sine = 2 * cosine - 1, 2 * sine - 1
        elif values[..., order[1:]].min() >= 0:
            self.cautions.append("No cosine or sine is negative, so they may run from 0 to 1")
        self._keep("dolp", dolp, source)
        self._keep("aolp", np.arctan2(sine, cosine) / 2, source)

    def _keep(self, part: str, values: np.ndarray, source: str) -> None:
        if part in self._parts:
            raise InputError(f"{source} gives a sample's {part} a second time.", "Keep only one.")
        if part == "dolp" and self._share(values > 2) > 0.01:
            raise InputError(f"{source} holds DoLP up to {values.max():g}.", "Scale it to 0 to 1.")
        if part == "dolp" and self._share((values < 0) | (values > 1.0001)) > 0.001:
            self.cautions.append("Some DoLP lies outside 0 to 1, and is scored as it is")
        self._parts[part] = values

    def _share(self, where: np.ndarray) -> float:
        return np.count_nonzero(where & self._mask) / max(np.count_nonzero(self._mask), 1)

    def _stokes(self, source: Path) -> np.ndarray | None:
        parts = self._parts
        given = sorted(set(parts) - {"dolp", "aolp"})
        if len({parts[name].shape for name in given}) == 1:
            if given == ["stokes"]:
                return parts["stokes"]
            if given == ["s0", "s1", "s2"]:
                return np.stack([parts[name] for name in given])
            if given == ["i0", "i135", "i45", "i90"]:
                return polaranything.stokes_of(*(parts[f"i{angle}"] for angle in (0, 45, 90, 135)))
            if given == ["i0", "i45", "s0"]:
                self.forms.append("with s0 as S0 / 2")
                return easypolar.stokes_of(parts["s0"], parts["i0"], parts["i45"])
            if given == ["s0"] and {"dolp", "aolp"} <= set(parts):
                return stokes_from(parts["s0"], parts["dolp"], parts["aolp"])
        if set(given) - set(IMAGES):
            raise InputError(
                f"{source} and its fellows give {', '.join(given)}, which make no Stokes values.",
                "Give stokes; or s0, s1 and s2; or all four polarizer images; or S0, I0 and I45; "
                "all in colour or all grey.",
            )
        return None


def stokes_from(s0: np.ndarray, dolp: np.ndarray, aolp: np.ndarray) -> np.ndarray:
    q, u = ((dolp * wave(2 * aolp))[..., None] for wave in (np.cos, np.sin))
    return np.stack([s0, s0 * q, s0 * u])


def wrong_size(source: str, shape: tuple[int, ...], size: tuple[int, ...], form: str) -> InputError:
    return InputError(
        f"{source} has the shape {shape}, and its truth {size[0]} rows and {size[1]} columns.",
        f"Save each sample on its own, at the truth's size, as {form}; nothing is resized.",
    )


def require_finite(values: np.ndarray, mask: np.ndarray, source: str) -> None:
    """Refuse NaN and infinity in the (H, W, ...) values under the mask; elsewhere make them 0."""
    if (finite := np.isfinite(values)).all():
        return
    if count := np.count_nonzero(~finite.reshape(*mask.shape, -1).all(-1) & mask):
        raise InputError(
            f"{source} is NaN or infinite in {count:,} of the pixels that are scored.",
            "Leaving them out would flatter the model, so give them a value.",
        )
    values[~finite] = 0


def _read_npy(path: Path) -> np.ndarray:
    try:
        return load_array(path)
    except InputError as error:
        raise InputError(error.cause, "Save it again, as a plain array.") from error


def _require_plausible(pixels: np.ndarray, zero_to_one: bool, source: str) -> None:
    """Refuse (N, 3) values that lie on the unit circle only when they are read another way."""
    if not len(pixels):
        return

    def off_circle(order: tuple[int, ...], shifted: bool) -> float:
        direction = 2 * pixels[:, order[1:]] - 1 if shifted else pixels[:, order[1:]]
        return float(np.quantile(np.abs(np.hypot(*direction.T) - 1), 0.9))

    usual = (0, 1, 2)
    if off_circle(usual, zero_to_one) > 3 * OFF_CIRCLE:
        orders = sorted(permutations(usual), key=lambda order: order not in (usual, usual[::-1]))
        for order in orders:
            for shifted in {zero_to_one, True}:
                if off_circle(order, shifted) < OFF_CIRCLE and pixels[:, order[0]].min() > -0.1:
                    cause = f"{source} is not [ρ, cos 2φ, sin 2φ] as it stands, but its values "
                    cause += f"fit the order {channels_text(order)}"
                    cause += ", from 0 to 1." if shifted else "."
                    if order == usual[::-1]:
                        cause += " OpenCV reverses channels as it saves."
                    scale = f"{remedies.ZERO_TO_ONE} " if shifted != zero_to_one else ""
                    raise InputError(
                        cause, f"{scale}{remedies.GIVE_CHANNELS} {channels_text(order)}."
                    )
    if np.mean(pixels[:, 0] < -0.2) > 0.05:
        raise InputError(
            f"The first channel of {source} is often far below 0, so it is not DoLP.",
            f"{remedies.GIVE_CHANNELS} cos,sin,dolp. Or undo a scaling to the range from -1 to 1.",
        )
