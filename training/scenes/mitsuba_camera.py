"""A studio's picture by Mitsuba 3, which follows every bounce and shares no code with ours."""

import importlib
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...drivers.simulated.studio.layout import BALL, BOX, METAL, PLASTIC, TEXTURE_PX, Studio

_HANDED = np.array([1.0, 1.0, -1.0])
"""Mitsuba's frame is right-handed, and the studio's is not."""
_RAYS_PER_PASS = 2**24


class MitsubaCamera:
    """A `Photographer` that renders with Mitsuba. Polarizing films are drawn as matte."""

    def __init__(self, variant: str, samples: int) -> None:
        try:
            self._mi: Any = importlib.import_module("mitsuba")
        except ImportError as error:
            raise InputError(
                "Mitsuba is not installed.", 'Run pip install ".[render]" in stokeslab\'s folder.'
            ) from error
        known = [name for name in self._mi.variants() if name.endswith("spectral_polarized")]
        if variant not in known:
            raise InputError(f"'{variant}' is no variant for this.", f"Use {', '.join(known)}.")
        try:
            self._mi.set_variant(variant)
        except ImportError as error:
            raise InputError(f"{variant} does not load ({error}).", "Use another.") from error
        self._samples = samples

    def __call__(
        self,
        studio: Studio,
        eye: np.ndarray,
        axes: np.ndarray,
        shape: tuple[int, int],
        focal_px: float,
    ) -> np.ndarray:
        mi, (height, width) = self._mi, shape
        film = {"type": "hdrfilm", "width": width, "height": height, "rfilter": {"type": "tent"}}
        scene = {
            "type": "scene",
            "integrator": {"type": "stokes", "inner": {"type": "path", "max_depth": 5}},
            "sky": {"type": "constant", "radiance": _rgb(studio.sky.mean(0))},
            "camera": {
                "type": "perspective",
                "fov": float(np.degrees(2 * np.arctan(width / 2 / focal_px))),
                "to_world": self._placed(eye, axes, (1, 1, 1)),
                "film": film,
            },
        }
        for number, lamp in enumerate(studio.lamps):
            scene[f"lamp{number}"] = {
                "type": "rectangle",
                "to_world": self._placed(lamp["centre"], lamp["axes"], [lamp["half"]] * 3),
                "emitter": {"type": "area", "radiance": _rgb(lamp["light"] + studio.sky[1])},
            }
        for number, thing in enumerate(studio.things):
            surface = self._surface(thing, studio.patterns[thing["pattern"]])
            scene[f"thing{number}"] = self._shape(thing) | {"bsdf": surface}
        loaded = mi.load_dict(scene)
        passes = -(-self._samples * height * width // _RAYS_PER_PASS)
        first_seed = hash(tuple(eye.tolist())) % 2**30  # each view has noise of its own
        image = np.zeros((height, width, 15), np.float32)
        for seed in range(first_seed, first_seed + passes):
            rendered = mi.render(loaded, spp=max(self._samples // passes, 1), seed=seed)
            image += np.nan_to_num(np.array(rendered)) / passes
        total, along, diagonal = np.split(image[..., 3:12], 3, -1)
        return np.stack([total + along, total - along, diagonal]) / 2

    def _placed(self, centre: Any, axes: np.ndarray, half: Any) -> Any:
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = (axes * _HANDED).T * half * (-1, 1, 1), centre * _HANDED
        return self._mi.ScalarTransform4f(matrix.tolist())

    def _shape(self, thing: Any) -> dict[str, Any]:
        centre, half, radius = thing["centre"], thing["half"], float(thing["half"][0])
        if thing["shape"] == BOX:
            return {"type": "cube", "to_world": self._placed(centre, thing["axes"], half)}
        if thing["shape"] == BALL:
            return {"type": "sphere", "center": (centre * _HANDED).tolist(), "radius": radius}
        foot, top = (((centre + way * half[1] * thing["axes"][1]) * _HANDED) for way in (-1, 1))
        return {"type": "cylinder", "p0": foot.tolist(), "p1": top.tolist(), "radius": radius}

    def _surface(self, thing: Any, pattern: np.ndarray) -> dict[str, Any]:
        rough = {"alpha": float(thing["roughness"])}
        if thing["material"] == METAL:
            eta, k = (_spectrum(thing[name]) for name in ("index", "extinction"))
            return {"type": "roughconductor", "eta": eta, "k": k, **rough}
        dark, light = thing["colours"]
        repeats = float(3 * thing["half"].max() / (TEXTURE_PX * thing["texel_m"]))
        paint = {
            "type": "bitmap",
            "bitmap": self._mi.Bitmap((dark + (light - dark) * pattern[..., None]).clip(0, 1)),
            "to_uv": self._mi.ScalarTransform3f().scale([repeats, repeats]),
        }
        if thing["material"] != PLASTIC:
            return {"type": "diffuse", "reflectance": paint}
        index = float(thing["index"][0])
        return {"type": "pplastic", "diffuse_reflectance": paint, "int_ior": index, **rough}


def _rgb(colour: np.ndarray) -> dict[str, Any]:
    return {"type": "rgb", "value": colour.tolist()}


def _spectrum(values: np.ndarray) -> dict[str, Any]:
    red, green, blue = values.tolist()
    points = [(360, blue), (460, blue), (545, green), (620, red), (830, red)]
    return {"type": "spectrum", "value": points}
