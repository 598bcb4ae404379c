"""What is on screen while a sweep runs, and when it is reviewed."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from ....core.findings import Finding, FrameKey
from ....core.maps import Maps
from ....export.processing.pictures import read_rgb_layer
from ....export.processing.raw_frames import frames_of_sweep
from ....reconstruction.display.frames import frame_layer
from ....reconstruction.display.layers import LAYER_TITLES, Layer, downscale, map_layer
from ....storage.capture_reader import Capture
from ....storage.review import read_review
from ...wording import zero_text
from ..widgets.basic import button, label
from ..widgets.image_view import link_views
from ..widgets.layouts import STRETCH, card, column, row, side_panel
from ..widgets.pane import Pane
from ..widgets.verdict import LINKED_FRAMES, LinkedVerdictBox, worst_first

REVIEW_LAYERS = ("rgb", "dolp", "aolp", "residual")
REVIEW_SIDE_PX = 1300
SUMMARY_SHARE = 0.24
"""Findings that need more of the screen's height than this scroll."""


class SweepingScreen(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.camera, self.dolp, self.aolp = panes = [
            Pane(title) for title in ("Camera", LAYER_TITLES["dolp"], LAYER_TITLES["aolp"])
        ]
        self.setLayout(row(*panes, grow=dict.fromkeys(range(3), 1)))
        link_views([pane.view for pane in panes])

    def begin(self) -> None:
        self.camera.view.fit()
        for pane in (self.dolp, self.aolp):
            pane.clear("Appears after three angles, and settles as the half turn fills.")
            pane.view.fit()

    def show_fit(self, layers: Sequence[Layer], shape: Sequence[int]) -> None:
        for pane, layer in zip((self.dolp, self.aolp), layers, strict=True):
            pane.show_layer(layer, shape)


@dataclass(frozen=True)
class ReviewContent:
    capture: Capture
    maps: Maps
    layers: dict[str, Layer]
    facts: str
    frames: dict[FrameKey, Layer]
    """The raw frames that the findings link to."""


def prepare_review(capture: Capture, maps: Maps) -> ReviewContent:
    """Make the review's pictures on a worker, from shrunk maps so that the full ones are freed."""
    small = downscale(maps, REVIEW_SIDE_PX)
    rgb = read_rgb_layer(capture, maps.info, stride=int(small is not maps))
    layers = {name: map_layer(small, name) for name in REVIEW_LAYERS[1:]}
    layers["rgb"] = rgb or map_layer(small, "s0")
    exposure, scene = capture.header.exposure, read_review(capture).scene
    described = (scene.object, scene.pose, scene.collection, scene.operator)
    facts = [
        "  ·  ".join(filter(None, described)) or "The scene has no description",
        f"{capture.frames_done} angles, {exposure.exposure_us / 1000:g} ms at gain "
        f"{exposure.gain:.3g}, {'with' if rgb else 'without'} an RGB frame"
        f"  ·  {100 * maps.valid.mean():.2f} % valid",
    ]
    if zero := zero_text(capture.header):
        facts.append(f"Zero {zero}")
    if capture.log:
        facts.append(f"Retries and warnings in the capture's log: {len(capture.log)}")
    stored, stride = frames_of_sweep(capture, maps.info), 1 + (small is not maps)
    named = {key for finding in maps.info.findings for key in finding.frames[:LINKED_FRAMES]}
    frames: dict[FrameKey, Layer] = {
        key: frame_layer(stored[key].read(), f"Raw frame: {stored[key].title}", small, stride)
        for key in named
        if isinstance(key, int)  # the RGB frame has a pane of its own
    }
    return ReviewContent(capture, small, layers, "\n".join(facts), frames)


class ReviewScreen(QWidget):
    """Three large images. A fourth, of the residual or a raw frame, joins them after a flaw."""

    def __init__(self) -> None:
        super().__init__()
        self._content: ReviewContent | None = None
        self.panes = {name: Pane(LAYER_TITLES[name]) for name in REVIEW_LAYERS}
        self.verdict = LinkedVerdictBox()
        self.verdict.followed.connect(self._follow)
        self.facts = label(role="muted", wrap=True)
        hint = "What the fit leaves over. It is bright where something moved or changed."
        self.residual_button = button("Residual", hint=hint)
        self.residual_button.setCheckable(True)
        self.residual_button.toggled.connect(self._show_residual)
        panes = row(*self.panes.values(), grow=dict.fromkeys(range(len(self.panes)), 1))
        texts = (
            column(one, STRETCH, spacing=0)
            for one in (self.verdict, self.facts, self.residual_button)
        )
        words = row(*texts, spacing=20, grow={0: 3, 1: 2})
        words.setContentsMargins(10, 5, 8, 5)
        self._words = words
        self._summary = side_panel(300, card(words))
        self.setLayout(column(self._summary, panes))
        link_views([pane.view for pane in self.panes.values()])
        self.begin()

    def begin(self) -> None:
        self._content = None
        self.facts.clear()
        self.verdict.show_findings(None)
        self.residual_button.setChecked(False)
        self._show_residual(False)
        for pane in self.panes.values():
            pane.clear("Processing…")
            pane.view.fit()

    def show_content(self, content: ReviewContent) -> None:
        self._content, info = content, content.maps.info
        flaws = [one for one in worst_first(info.findings) if one.severity != "note"]
        place = next((one.region for one in flaws if one.region), None)
        for name, pane in self.panes.items():
            pane.show_layer(content.layers[name], content.capture.frame_shape)
            pane.show_outline(place)
        self.verdict.show_info(info, content.frames)
        self.facts.setText(content.facts)
        self.residual_button.setChecked(bool(flaws))
        self._show_residual(bool(flaws))
        self._fit_summary()

    def resizeEvent(self, event: QResizeEvent, /) -> None:
        self._fit_summary()

    def _fit_summary(self) -> None:
        self._words.activate()  # or it answers for the texts that it had before
        needed_px = max(self._words.heightForWidth(self.width()), 62)
        self._summary.setFixedHeight(min(needed_px, max(round(SUMMARY_SHARE * self.height()), 62)))

    def _show_residual(self, wanted: bool) -> None:
        pane = self.panes["residual"]
        pane.setVisible(wanted)
        if content := self._content:
            pane.show_layer(content.layers["residual"], content.capture.frame_shape)

    def _follow(self, finding: Finding, key: FrameKey | None) -> None:
        if (content := self._content) is None:
            return
        for pane in self.panes.values():
            pane.show_outline(finding.region)
            pane.view.fit()
        if key is not None:
            self.residual_button.setChecked(False)
            self.panes["residual"].show_layer(content.frames[key], content.capture.frame_shape)
            self.panes["residual"].show()
