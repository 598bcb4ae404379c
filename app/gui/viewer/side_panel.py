"""The viewer's numbers: one pixel's, which always stay in view, above tabs for all the others."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from ....core.stack import StackInfo
from ....core.zero import wrapped_deg
from ....reconstruction.analysis.probes import PixelCurve, with_error
from ..theme import CHANNEL_COLOURS, theme
from ..widgets.basic import button, label, restyle, tip
from ..widgets.layouts import STRETCH, Card, card, column, row, side_panel
from ..widgets.plot import Plot
from ..widgets.verdict import LinkedVerdictBox, verdict_heading
from .cards import ShapeCard, SpectrumCard
from .cures import CureButtons
from .details import DetailsTable, ScoresCard
from .showing import Showing

CLICK_HINT = "Click a pixel to plot its samples and their fit."
REGION_HINT = "Press Region above, then drag the rectangle to move it and a corner to size it."
_UNMEASURED = "Invalid: clipped, dark, or hidden from a side."
ERROR_HINT = (
    "± is one standard error; twice that holds the truth about 19 times in 20. A sweep's is from "
    "noise alone. A shot's also grows where the views disagree."
)
CURVE_HINT = (
    "Counts above black, against the polarizer's angle. The dots are as recorded, and the curve is "
    "the fit with its corrections; B's is dashed. Click a dot for its raw frame."
)
TABS = "Findings", "Measure", "Details", "Scores"


def _extras_text(values: dict[str, float]) -> str:
    if "depth_m" in values:
        return "\nDepth {depth_m:.3f} m   confidence {confidence:.2f}".format(**values)
    return f"   residual {values['residual']:.3f}" if "residual" in values else ""


def _is_lost(curve: PixelCurve) -> bool:
    return curve.extras.get("aolp_error_deg", 0) > 45


def _reading(curve: PixelCurve) -> str:
    extras = curve.extras
    if "dolp_error" not in extras or not curve.valid:
        return f"DoLP {curve.dolp:.3f}   AoLP {curve.aolp_deg:.1f}°"
    aolp = f"{with_error(curve.aolp_deg, extras['aolp_error_deg'])}°"
    if _is_lost(curve):
        aolp = "lost in noise"
    return f"DoLP {with_error(curve.dolp, extras['dolp_error'])}   AoLP {aolp}"


def _pixel_text(curve: PixelCurve, info: StackInfo) -> str:
    text, is_shot = _reading(curve), "depth_m" in curve.extras
    if "dolp_unbiased" in curve.extras and curve.valid:
        text += f"\nWithout noise bias {curve.extras['dolp_unbiased']:.3f}"
    text += _extras_text(curve.extras)
    if not curve.valid:
        text += f"\n{_UNMEASURED if is_shot else 'Invalid: clipped or too dark.'}"
    if info.predicted:
        text += "\nPredicted: no frame was measured."
    elif not is_shot and curve.samples is None:
        text += "\nNo frames at hand: only the fit is shown."
    elif info.corrections:
        text += "\nDots as recorded; the curve is corrected."
    return text


def _pair_text(a: PixelCurve, b: PixelCurve | None) -> str:
    lines, depths = [], []
    for letter, one in zip("AB", (a, b), strict=True):
        said = _reading(one) + ("" if one.valid else "   invalid") if one else "outside its image"
        lines.append(f"{letter}:  {said}")
        if one and "depth_m" in one.extras:
            depths.append(f"{letter} {one.extras['depth_m']:.3f} m")
    if b and a.valid and b.valid:
        turn = f"   AoLP {wrapped_deg(a.aolp_deg - b.aolp_deg):+.1f}°"
        lines.append(
            f"A − B:  DoLP {a.dolp - b.dolp:+.3f}" + ("" if _is_lost(a) or _is_lost(b) else turn)
        )
    return "\n".join(lines + ([f"Depth:  {',  '.join(depths)}"] if depths else []))


def _region_text(values: dict[str, float]) -> str:
    pixels = max(values["width_px"] * values["height_px"], 1)
    text = "{width_px} × {height_px} px at x {left_px}, y {top_px}, "
    text += f"{100 * values['valid_pixels'] / pixels:.0f} % valid"
    if values["valid_pixels"]:
        text += (
            "\nDoLP {dolp:.3f}   AoLP {aolp_deg:.1f}°"
            f"{_extras_text(values)}"
            "\nS0 {s0:.5g}   S1 {s1:.4g}   S2 {s2:.4g}"
            "\nEach pixel's DoLP: {pixel_dolp_mean:.3f} ± {pixel_dolp_sd:.3f}"
        )
    return text.format(**values)


class PixelCard(Card):
    frame_clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._curve: PixelCurve | None = None
        self.title = label("Pixel", "heading")
        self.plot = tip(Plot(104), CURVE_HINT)
        scene: Any = self.plot.scene()
        scene.sigMouseClicked.connect(self._on_click)
        self.frame_line: Any = pg.InfiniteLine(pen=pg.mkPen("#888888", style=Qt.PenStyle.DashLine))
        self.frame_line.hide()
        self.text = tip(label(CLICK_HINT), ERROR_HINT)
        self.text.setMinimumWidth(1)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setLayout(column(self.title, self.plot, self.text, margin=8, spacing=3, grow={1: 1}))

    def mark_frame(self, angle_deg: float | None) -> None:
        self.frame_line.setVisible(angle_deg is not None)
        self.frame_line.setValue(angle_deg or 0)

    def show_curves(self, curves: Sequence[PixelCurve | None], showing: Showing) -> None:
        """A's and, in a comparison, B's; none before a click."""
        plot = self.plot.item
        plot.clear()
        plot.addItem(self.frame_line, ignoreBounds=True)
        curve = self._curve = curves[0] if curves else None
        if curve is None:
            self.title.setText("Pixel")
            self.text.setText(CLICK_HINT)
            self._span_angles(0, 180, 0)
            return
        low, high = curve.angles_deg.min(initial=0).round(), curve.angles_deg.max(initial=180)
        smooth_deg, highest_dn = np.linspace(low, high, 181), 0.0
        styles = (Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine)[: 1 + showing.shares_counts]
        for one, style in zip(filter(None, curves), styles, strict=False):
            fitted, samples = one.fitted(smooth_deg), one.samples if one is curve else None
            colours = CHANNEL_COLOURS if fitted.shape[1] == 3 else (theme().accent,)
            for channel, colour in enumerate(colours):
                pen = pg.mkPen(colour, style=style)
                plot.plot(smooth_deg, fitted[:, channel], pen=pen, antialias=True)
                if samples is not None:
                    dots = {"symbolSize": 3 if len(samples) > 40 else 5, "symbolBrush": colour}
                    plot.plot(one.angles_deg, samples[:, channel], pen=None, symbolPen=None, **dots)
            values = fitted if samples is None else np.concatenate([fitted, samples])
            highest_dn = float(values.max(initial=highest_dn, where=np.isfinite(values)))
        self._span_angles(low, high, highest_dn)
        self.title.setText(f"Pixel at x {curve.column}, y {curve.row}")
        alone = _pixel_text(curve, showing.a.maps.info)
        self.text.setText(_pair_text(curve, curves[1]) if len(curves) > 1 else alone)

    def _span_angles(self, low_deg: float, high_deg: float, highest_dn: float) -> None:
        plot = self.plot.item
        plot.setXRange(low_deg, high_deg, padding=0.07)
        plot.setYRange(0, highest_dn or 1, padding=0.07)
        plot.getAxis("left").setStyle(showValues=highest_dn > 0)
        step = 45 * max(round((high_deg - low_deg) / 200), 1)
        ticks = range(int(low_deg) // step * step, int(high_deg) + 1, step)
        plot.getAxis("bottom").setTicks([[(tick, f"{tick}°") for tick in ticks]])

    def _on_click(self, event: Any) -> None:
        if self._curve and self._curve.samples is not None:
            angle_deg = self.plot.item.vb.mapSceneToView(event.scenePos()).x()
            self.frame_clicked.emit(int(np.argmin(np.abs(self._curve.angles_deg - angle_deg))))


class NumbersPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.pixel = PixelCard()
        self.pixel.setMaximumHeight(340)
        self.findings, self.spectrum = LinkedVerdictBox(), SpectrumCard()
        self.findings.verdict.hide()
        self.verdict = label(role="title")
        self.read_again = button("Read again…", hint="Another scene, or other angles or levels.")
        self.cures = CureButtons()
        self.region = tip(
            label(REGION_HINT, wrap=True),
            "Over valid pixels, in counts averaged over colours. DoLP and AoLP come from the mean "
            "Stokes values, so noise does not bias them as it does each pixel's DoLP.",
        )
        self.region.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.shape, self.details, self.scores = ShapeCard(), DetailsTable(), ScoresCard()
        pages = (
            (self.findings, self.spectrum),
            (self.shape, label("Statistics of a region", "heading"), self.region),
            (self.details,),
            (self.scores,),
        )
        self.tabs, stack = QTabBar(drawBase=False, expanding=False), QStackedWidget()
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.tabs.setStyleSheet("QTabBar::tab { padding: 5px 7px; font-size: 13px; }")
        for title, items in zip(TABS, pages, strict=True):
            self.tabs.addTab(title)
            stack.addWidget(side_panel(300, card(column(*items, STRETCH, margin=8, spacing=6))))
        self.tabs.currentChanged.connect(stack.setCurrentIndex)
        lower = column(self.tabs, stack, spacing=2)
        heading = card(column(row(self.verdict, STRETCH, self.read_again), self.cures, margin=6))
        self.setLayout(column(heading, self.pixel, lower, spacing=6, grow={1: 2, 2: 3}))
        self.setMinimumWidth(330)

    def open_tab(self, title: str) -> None:
        self.tabs.setCurrentIndex(TABS.index(title))

    def follow(self, showing: Showing) -> None:
        maps = showing.a.maps
        text, tone = verdict_heading(maps.info.findings)
        restyle(self.verdict, tone=tone).setText(("A: " if showing.b else "") + text)
        self.findings.show_info(maps.info, showing.a.frames, quiet="Nothing was noticed.")
        self.spectrum.show_spectrum(maps.info.residual_spectrum)
        self.tabs.setTabText(0, f"{TABS[0]} ({len(maps.info.findings)})")
        if not showing.b and self.tabs.currentIndex() == TABS.index("Scores"):
            self.open_tab("Findings")
        self.tabs.setTabVisible(TABS.index("Scores"), showing.b is not None)
        if showing.b:
            self.scores.begin(showing)

    def show_curves(self, curves: Sequence[PixelCurve | None], showing: Showing) -> None:
        curve = curves[0] if curves else None
        self.shape.show_pixel(showing.a.maps, curve and (curve.row, curve.column))
        self.pixel.show_curves(curves, showing)

    def show_statistics(self, sides: Sequence[dict[str, float]]) -> None:
        letters = ("A:  ", "B:  ") if len(sides) > 1 else ("",)
        texts = (letter + _region_text(one) for letter, one in zip(letters, sides, strict=False))
        self.region.setText("\n\n".join(texts) or REGION_HINT)
