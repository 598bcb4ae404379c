"""Making stored images linear and alike, by what their files state and what the user says."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core import remedies
from ...core.bayer import BayerPattern
from ...core.errors import InputError
from ...core.findings import Finding
from ...core.frames import clip_level_dn
from ...core.stack import StackInfo
from ...core.white_level import infer_white
from .exposures import ExposureScales, exposure_scales
from .options import ReadOptions
from .orientation import TURNS, orientations_of, upright, upright_pattern
from .readers.contents import StoredImage, ToneCurve
from .readers.tags import LINEAR, SRGB
from .series import thumbnail
from .sources import open_images

LEVEL_LIMITS = (1e-12, 1e12)
"""The range of a stack's typical values. Outside it, their squares do not fit in float32."""


class LinearFrames:
    """Images as frames on one linear scale. `info` has their levels, and says what was applied.

    A frame keeps its type unless something is computed from it. Then it is float32, and what
    clipped in the file stands at the white level.
    """

    def __init__(
        self, images: Sequence[StoredImage], options: ReadOptions, path: Path, turn: bool = True
    ) -> None:
        self._images, self._options, self._path = images, options, path
        self._applied = [text for image in images for text in image.stated.applied]
        doubts = {image.stated.doubt for image in images} - {""}
        self._findings = [_check("calibration-unread", doubt) for doubt in doubts]
        self._orientations = orientations_of(images) if turn else [1] * len(images)
        first = images[0].read()
        _require_intensities(first, path)
        self.frame_shape: tuple[int, ...] = upright(first, self._orientations[0]).shape
        self.stored_type = first.dtype
        self._say_turns()
        self._curves = [self._curve_of(image) for image in images]
        self._say_curves(first)
        self._white_dn = self._stated_white_dn()
        self._blacks_dn = [self._black_of(index) for index in range(len(images))]
        self._black_dn = float(self._blacks_dn[0].mean())
        scales = ExposureScales(np.ones(len(images)))
        scales = scales if options.same_exposure else exposure_scales(images, path)
        self._factors = scales.factors
        self._dark_dn = self._read_dark(options.dark) if options.dark else None
        are_unlike = len(set(np.concatenate(self._blacks_dn))) > 1 or self._factors.min() < 1
        self._is_computed = are_unlike or self._dark_dn is not None
        if self._is_computed and self._white_dn is None:
            self._white_dn = self._infer_white_dn()
        self.info = StackInfo(
            bayer=self._pattern(first.shape),
            black_dn=self._black_dn,
            white_dn=self._white_dn,
            srgb_undone=any(curve != LINEAR for curve in self._curves),
            applied=(*dict.fromkeys(self._applied), *scales.applied),
            findings=(*self._findings, *scales.findings),
        )

    def read(self, index: int) -> np.ndarray:
        return self.convert(self.read_stored(index), index)

    def read_stored(self, index: int) -> np.ndarray:
        """An image as its file has it, if it is of the first one's size and type."""
        stored = self._images[index].read()
        shape = upright(stored, self._orientations[index]).shape
        if (shape, stored.dtype) != (self.frame_shape, self.stored_type):
            raise InputError(
                f"The images of {self._path} differ in size or type: {self._images[0].name} is "
                f"{describe_image(self.frame_shape, self.stored_type)}, but "
                f"{self._images[index].name} is {describe_image(shape, stored.dtype)}.",
                f"Leave out the images that do not belong. {remedies.CHOOSE_IMAGES}",
            )
        return stored

    def convert(self, stored: np.ndarray, index: int) -> np.ndarray:
        orientation = self._orientations[index]
        light = self._to_linear(_without_marks(stored), self._curves[index])
        if not self._is_computed:
            return light if orientation == 1 else np.ascontiguousarray(upright(light, orientation))
        assert self._white_dn is not None
        if self._dark_dn is None:
            frame = upright(_above_black(light, self._blacks_dn[index]), orientation)
        else:
            frame = np.subtract(upright(light, orientation), self._dark_dn, dtype=np.float32)
        frame = np.multiply(frame, self._factors[index], dtype=np.float32, order="C")
        frame += np.float32(self._black_dn)
        frame[upright(light, orientation) >= clip_level_dn(self._white_dn)] = self._white_dn
        return frame

    def _upright_light(self, index: int) -> np.ndarray:
        light = self._to_linear(_without_marks(self.read_stored(index)), self._curves[index])
        return upright(light, self._orientations[index])

    def _say_turns(self) -> None:
        turns = set(self._orientations)
        if len(turns) > 1:
            self._applied.append("each image turned upright")
        elif turns != {1}:
            self._applied.append(f"{TURNS[self._orientations[0]]}, as the files state")

    def _curve_of(self, image: StoredImage) -> ToneCurve:
        if self._options.undo_srgb or self._options.linear:
            return SRGB if self._options.undo_srgb else LINEAR
        return image.stated.curve or LINEAR

    def _say_curves(self, first: np.ndarray) -> None:
        options, stated = self._options, [image.stated.curve for image in self._images]
        undone = " and ".join(dict.fromkeys(each.name for each in self._curves if each != LINEAR))
        self._applied += [f"{undone} undone"] if undone else []
        if options.linear:
            self._applied.append("taken as linear")
        if options.undo_srgb or options.linear:
            return
        if undone and None in stated:
            name = self._images[stated.index(None)].name
            message = (
                f"{name} states no tone curve, unlike the other images, and was taken as linear."
            )
            self._findings.append(_check("gamma", message, remedies.UNDO_SRGB))
        elif undone:
            message = (
                f"The {undone} was undone, since the files state it or are JPEGs. Cameras often "
                "add contrast of their own, so raw frames give a truer DoLP."
            )
            self._findings.append(
                Finding(
                    code="curve-undone", severity="note", message=message, remedy=remedies.AS_LINEAR
                )
            )
        elif None in stated and first.dtype == np.uint8 and first.ndim == 3:
            message = "8-bit colour images are often gamma-encoded, which makes DoLP too low."
            remedy = f"{remedies.UNDO_SRGB} Linear raw frames are better still."
            self._findings.append(_check("gamma", message, remedy))

    def _stated_white_dn(self) -> float | None:
        if self._options.white_dn is not None:
            return self._options.white_dn
        if stated := [white for image in self._images if (white := image.stated.white_dn)]:
            self._applied.append("white level from the files")
            return min(stated)
        if self.stored_type == np.uint8 or any(curve != LINEAR for curve in self._curves):
            return float(np.iinfo(self.stored_type).max) if self.stored_type.kind == "u" else 1.0
        return None

    def _infer_white_dn(self) -> float:
        """Before anything is computed, since that moves the level at which a pixel clipped."""
        turned = map(self._upright_light, range(len(self._images)))
        peak = functools.reduce(np.fmax, turned).astype(np.float32)
        white_dn, note = infer_white(peak, self.stored_type.kind != "f")
        self._findings.append(note)
        return white_dn

    def _black_of(self, index: int) -> np.ndarray:
        given, stated = self._options.black_dn, self._images[index].stated.black_dn
        if given is None and stated and not self._options.dark:
            self._applied.append("black level from the files")
        black_dn = np.array((stated or [0]) if given is None else [given], float)
        return self._to_linear(black_dn, self._curves[index])

    def _pattern(self, stored_shape: Sequence[int]) -> BayerPattern | None:
        patterns = set()
        for image, orientation in zip(self._images, self._orientations, strict=True):
            is_across = (orientation > 4) != (self._orientations[0] > 4)
            shape = stored_shape[1::-1] if is_across else stored_shape
            pattern = self._options.bayer or image.stated.bayer
            patterns.add(pattern and upright_pattern(pattern, shape, orientation))
        if len(patterns) > 1:
            raise InputError(
                f"The images of {self._path} differ in their Bayer pattern, once they are upright.",
                f"Leave out the images that do not belong. {remedies.CHOOSE_IMAGES}",
            )
        if (pattern := patterns.pop()) and not self._options.bayer:
            self._applied.append(f"Bayer pattern {pattern} from the files")
        return pattern

    def _read_dark(self, path: Path) -> np.ndarray:
        """The mean of the file's pages, upright. Its own mean becomes the black level."""
        pages, total = open_images(path, self._options.array), 0.0
        for page in pages:
            # With its lens covered, the camera may have lain any way up.
            stored = upright(page.read(), self._orientations[0])
            is_of_the_type = stored.dtype == self.stored_type or "f" in (
                stored.dtype.kind,
                self.stored_type.kind,
            )
            if stored.shape != self.frame_shape or not is_of_the_type:
                raise InputError(
                    f"The dark frame {path} is {describe_image(stored.shape, stored.dtype)}, but "
                    f"the images are {describe_image(self.frame_shape, self.stored_type)}.",
                    "Take it with the same camera and settings.",
                )
            total = total + self._to_linear(_without_marks(stored), self._curves[0]).astype(float)
        dark_dn = np.asarray(total / len(pages), np.float32)
        self._black_dn = _level(dark_dn)
        some = sorted({len(self._images) * third // 3 for third in range(3)})
        lit_dn = np.mean([thumbnail(self._upright_light(index)) for index in some], axis=0)
        is_brighter = thumbnail(dark_dn) > lit_dn + 0.1 * np.abs(lit_dn).mean()
        if self._black_dn >= 0.99 * lit_dn.mean() or is_brighter.mean() > 0.05:
            raise InputError(
                f"{path} is no dark frame: in all or a part, it is as bright as the images.",
                remedies.GIVE_DARK,
            )
        self._applied.append(f"dark frame {path.name} subtracted")
        return dark_dn

    def _to_linear(self, values: np.ndarray, curve: ToneCurve) -> np.ndarray:
        if curve == LINEAR:
            return values
        white_dn = self._white_dn or 1.0
        if (values > 1.5 * white_dn).any():
            raise InputError(
                f"The values of {self._path} go far past the white level {white_dn:g}.",
                f"A tone curve can be undone only with the true one. {remedies.GIVE_WHITE}",
            )
        is_coded = values.dtype.kind == "u" and values.itemsize <= 2
        encoded = np.arange(np.iinfo(values.dtype).max + 1) if is_coded else values
        light = curve.to_linear(encoded.astype(np.float32) / np.float32(white_dn)) * white_dn
        light = light.astype(np.float32)
        return light[values] if is_coded else light


def _check(code: str, message: str, remedy: str = "") -> Finding:
    return Finding(code=code, severity="check", message=message, remedy=remedy)


def _level(image: np.ndarray) -> float:
    usable = np.abs(image) < 1000 * LEVEL_LIMITS[1]
    return float(image.mean(where=usable, dtype=float)) if usable.any() else 0.0


def _above_black(light: np.ndarray, black_dn: np.ndarray) -> np.ndarray:
    above = light.astype(np.float32)
    if len(black_dn) != 4:
        return above - black_dn.astype(np.float32)
    for (row, column), level_dn in np.ndenumerate(black_dn.reshape(2, 2)):
        above[row::2, column::2] -= level_dn
    return above


def _without_marks(frame: np.ndarray) -> np.ndarray:
    """Infinities and huge missing-data marks become NaN."""
    if frame.dtype.kind != "f":
        return frame
    highest = 1000 * LEVEL_LIMITS[1]
    lowest_seen, highest_seen = (float(f.reduce(frame, None)) for f in (np.fmin, np.fmax))
    if not (lowest_seen < -highest or highest_seen > highest):
        return frame
    return np.where(np.abs(frame, dtype=float) > highest, np.nan, frame).astype(frame.dtype)


def _require_intensities(frame: np.ndarray, path: Path) -> None:
    if frame.dtype.kind not in "uif":
        raise InputError(f"{path} holds {frame.dtype} values.", "Give plain intensities.")
    if frame.shape[2:] not in ((), (3,)):
        raise InputError(
            f"{path} holds images of shape {frame.shape}.", "Save each as (H, W) or (H, W, 3)."
        )
    sizes = np.abs(frame[:: len(frame) // 64 + 1, :: frame.shape[1] // 64 + 1], dtype=float)
    sizes = sizes[(sizes > 0) & (sizes < np.inf)]
    least, most = LEVEL_LIMITS
    if sizes.size and (sizes.max() < least or np.quantile(sizes, 0.05) > most):
        raise InputError(
            f"The values of {path} lie around {sizes.max():.0e}, outside {least:g} to {most:g}.",
            "Scale them, and check the type and byte order with which they were saved.",
        )


def describe_image(shape: tuple[int, ...], dtype: np.dtype) -> str:
    return f"{shape[1]} × {shape[0]} {'colour' if len(shape) > 2 else 'grey'} {dtype}"
