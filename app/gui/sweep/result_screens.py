"""What is on screen while a sweep runs, and when it is reviewed."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtWidgets import QWidget

from ....core.maps import Maps
from ....export.processing.pictures import read_rgb_layer
from ....reconstruction.display.layers import LAYER_TITLES, Layer, downscale, map_layer
from ....storage.capture_reader import Capture
from ....storage.review import read_review
from ...wording import zero_text
from ..widgets.basic import label
from ..widgets.image_view import link_views
from ..widgets.layouts import STRETCH, card, column, row, side_panel
from ..widgets.pane import Pane
from ..widgets.verdict import VerdictBox, worst_first

REVIEW_LAYERS = ("rgb", "dolp", "aolp", "residual")
REVIEW_SIDE_PX = 1300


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
        f"{exposure.gain:.3g}, {'with' if rgb else 'without'} an RGB frame",
        f"{100 * maps.valid.mean():.2f} % of the pixels are valid",
    ]
    if zero := zero_text(capture.header):
        facts[-1] += f"  ·  zero {zero}"
    if capture.log:
        facts.append(f"Retries and warnings in the capture's log: {len(capture.log)}")
    return ReviewContent(capture, small, layers, "\n".join(facts))


class ReviewScreen(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.panes = {name: Pane(LAYER_TITLES[name]) for name in REVIEW_LAYERS}
        self.verdict = VerdictBox()
        self.facts = label(role="muted", wrap=True)
        panes = row(*self.panes.values(), grow=dict.fromkeys(range(len(self.panes)), 1))
        texts = column(self.verdict, STRETCH), column(self.facts, STRETCH)
        words = row(*texts, margin=10, spacing=24, grow={0: 5, 1: 2})
        summary = side_panel(300, card(words))
        summary.setFixedHeight(144)
        self.setLayout(column(summary, panes))
        link_views([pane.view for pane in self.panes.values()])

    def begin(self) -> None:
        self.facts.clear()
        self.verdict.show_findings(None)
        for pane in self.panes.values():
            pane.clear("Processing…")
            pane.view.fit()

    def show_content(self, content: ReviewContent) -> None:
        findings = content.maps.info.findings
        places = (one.region for one in worst_first(findings) if one.severity != "note")
        place = next(filter(None, places), None)
        for name, pane in self.panes.items():
            pane.show_layer(content.layers[name], content.capture.frame_shape)
            pane.show_outline(place)
        self.verdict.show_findings(findings)
        self.facts.setText(content.facts)
