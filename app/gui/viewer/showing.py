"""What the viewer shows: one document, or two with their difference."""

import math
from dataclasses import replace

import numpy as np

from ....export.processing.pictures import caption_for
from ....reconstruction.analysis.scores import Scores, score_maps
from ....reconstruction.display.colours import ColourRange
from ....reconstruction.display.differences import difference_layer
from ....reconstruction.display.frames import FRAME
from ....reconstruction.display.framing import PixelWindow
from ....reconstruction.display.layers import LAYERS_IN_COUNTS, Layer
from ....reconstruction.display.strokes import aolp_strokes
from .document import TITLES, Document, LayerLook

A, B, DIFFERENCE = range(3)
"""The sides of a comparison."""
LETTERS = "A", "B", "A − B"
_UNLIKE_COUNTS = (
    "A and B have unlike white levels, so their counts cannot be compared. DoLP and AoLP can."
)
_B_IS_PREDICTED = "B is predicted, not measured, so it is no truth to score against."
_AS_THEY_LIE = "Neither is aligned with the other, and their counts depend on their exposures."


class Showing:
    """Places are in A's pixels. A B of another size is scaled to fit within them."""

    def __init__(self, a: Document, b: Document | None = None) -> None:
        self.a, self.b = a, b
        self.documents = (a, b) if b else (a,)
        self.scales = [min(np.divide(a.shape, one.shape).tolist()) for one in self.documents]
        """The side of each document's pixels, in A's."""
        self.is_one_size = len({one.shape for one in self.documents}) == 1
        infos = [one.maps.info for one in self.documents]
        ranges_dn = [(info.white_dn or 0) - info.black_dn for info in infos]
        self.shares_counts = max(ranges_dn) <= 1.25 * min(ranges_dn)

    @property
    def tags(self) -> tuple[str, ...]:
        """What each side is called; nothing without a B."""
        if (b := self.b) is None:
            return ()
        names = [
            "PREDICTED" if one.maps.info.predicted else one.opened.path.stem for one in (self.a, b)
        ]
        if b.opened.path == self.a.opened.path:
            names = [self.a.variant, "truth" if b.is_truth else b.variant]
        return f"A: {names[0]}", f"B: {names[1]}", LETTERS[DIFFERENCE]

    @property
    def caption(self) -> str:
        if (b := self.b) is None:
            return caption_for(self.a.maps)
        other = "ground truth" if b.is_truth else caption_for(b.maps)
        return f"A: {caption_for(self.a.maps)}    B: {other}"

    def cautions(self) -> list[str]:
        """What keeps the two from being compared as they stand."""
        said = [] if self.shares_counts else [_UNLIKE_COUNTS]
        said += [_B_IS_PREDICTED] if self.b and self.b.maps.info.predicted else []
        if not self.is_one_size:
            return [self._unlike_sizes(), *said]
        sources = {one.maps.info.capture_id or one.opened.path for one in self.documents}
        return [_AS_THEY_LIE, *said] if len(sources) > 1 else said

    def absence(self, side: int, look: LayerLook) -> str:
        """Why a side cannot show this layer; empty if it can."""
        if (b := self.b) is None or side == A:
            return ""
        if side == DIFFERENCE and not self.is_one_size:
            return self._unlike_sizes()
        whose = "The ground truth" if b.is_truth else "B"
        if look.name not in b.layer_names:
            return f"{whose} lacks the layer “{TITLES[look.name]}”."
        if look.name == FRAME and look.frame not in b.frames:
            return f"{whose} has no such frame."
        return _UNLIKE_COUNTS if side == DIFFERENCE and self._has_unlike_counts(look) else ""

    def extent(self, side: int) -> tuple[int, ...]:
        side = side if side == B else A
        return tuple(max(round(size * self.scales[side]), 1) for size in self.documents[side].shape)

    def own_window(self, side: int, window: PixelWindow, step: int = 1) -> PixelWindow:
        """The window in a side's own pixels, grown to multiples of `step` and kept inside it."""
        side = side if side == B else A
        unit = step * self.scales[side]
        rows, columns = (
            slice(
                min(max(math.floor(span.start / unit), 0) * step, size),
                min(max(math.ceil(span.stop / unit), 0) * step, size),
            )
            for span, size in zip(window, self.documents[side].shape, strict=True)
        )
        return rows, columns

    def own_pixel(self, side: int, row: int, column: int) -> tuple[int, int] | None:
        row, column = (int((at + 0.5) / self.scales[side]) for at in (row, column))
        height, width = self.documents[side].shape
        return (row, column) if row < height and column < width else None

    def layer(self, side: int, look: LayerLook, window: PixelWindow | None = None) -> Layer:
        """As `Document.layer`, with `window` in the side's own pixels. A and B share a scale."""
        if self.b is None:
            return self.a.layer(look, window)
        if side != DIFFERENCE:
            shared = replace(look, limits=look.limits or self._shared_limits(look))
            layer = self.documents[side].layer(shared, window)
        else:
            limits, usual = look.limits, replace(look, limits=None)
            if window and not limits and (scale := self.layer(side, look).scale):
                limits = scale.limits
            layer = difference_layer(
                self.a.layer(usual, window), self.b.layer(usual, window), limits
            )
        return replace(layer, title=f"{LETTERS[side]}: {layer.title}")

    def strokes(
        self, side: int, look: LayerLook, cell_px: float, window: PixelWindow, dimming: ColourRange
    ) -> np.ndarray | None:
        """In the side's own pixels; None over a difference, or a view from another place."""
        if side == DIFFERENCE or (look.name == FRAME and look.frame in ("left", "right")):
            return None
        own_px = max(round(cell_px / self.scales[side]), 1)
        return aolp_strokes(self.documents[side].maps, own_px, window, dimming)

    def scores(self) -> tuple[Scores, int] | None:
        """A against B, and the count of pixels: a truth's valid ones, or those valid in both."""
        if (b := self.b) is None or not self.is_one_size:
            return None
        mask = b.maps.valid if b.is_truth else b.maps.valid & self.a.maps.valid
        return score_maps(self.a.maps, b.maps, mask), int(np.count_nonzero(mask))

    def _has_unlike_counts(self, look: LayerLook) -> bool:
        return look.name in LAYERS_IN_COUNTS and not self.shares_counts

    def _shared_limits(self, look: LayerLook) -> ColourRange | None:
        if self.absence(B, look) or self._has_unlike_counts(look):
            return None
        scales = [one.layer(look).scale for one in self.documents]
        spans = [scale.limits for scale in scales if scale and scale.limits]
        return (min(low for low, _ in spans), max(high for _, high in spans)) if spans else None

    def _unlike_sizes(self) -> str:
        a, b = (f"{one.shape[1]} × {one.shape[0]} px" for one in self.documents)
        return (
            f"A is {a} and B {b}, so their pixels do not pair up, and there is no difference or "
            "score. B is scaled to fit A, and read at the same place."
        )
