"""The viewer's numbers: the verdict, the virtual polarizer, one pixel's curve and a region."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QSlider, QWidget

from ....core.maps import Maps
from ....reconstruction.analysis.probes import PixelCurve, with_error
from ..theme import CHANNEL_COLOURS, theme
from ..widgets.basic import label, tip
from ..widgets.layouts import STRETCH, card, column, row
from ..widgets.plot import Plot
from .cards import FindingsBox, ShapeCard, SpectrumCard

CLICK_HINT = "Click a pixel to plot its samples and their fit."
_UNMEASURED = "Not measured: clipped, dark, or hidden from a side."
ERROR_HINT = (
    "± is one standard error; twice that holds the truth about 19 times in 20. A sweep's is from "
    "noise alone. A shot's also grows where the views disagree."
)


def _extras_text(values: dict[str, float]) -> str:
    if "depth_m" in values:
        return "\nDepth {depth_m:.3f} m   confidence {confidence:.2f}".format(**values)
    return "   residual {residual:.3f}".format(**values)


def _reading(curve: PixelCurve) -> str:
    extras = curve.extras
    if "dolp_error" not in extras or not curve.valid:
        return f"DoLP {curve.dolp:.3f}   AoLP {curve.aolp_deg:.1f}°{_extras_text(extras)}"
    aolp = f"{with_error(curve.aolp_deg, extras['aolp_error_deg'])}°"
    if extras["aolp_error_deg"] > 45:
        aolp = "lost in noise"
    reading = f"DoLP {with_error(curve.dolp, extras['dolp_error'])}   AoLP {aolp}"
    if "dolp_unbiased" in extras:
        reading += f"\nWithout noise bias {extras['dolp_unbiased']:.3f}"
    return reading + _extras_text(extras)


class NumbersPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.findings = FindingsBox()
        self.shape = ShapeCard()
        self.spectrum = SpectrumCard()
        hint = "The angle of an ideal polarizer, in degrees counter-clockwise from the rows."
        self.polarizer = tip(QSlider(Qt.Orientation.Horizontal), hint)
        self.polarizer.setMaximum(179)
        angle = label("0°")
        self.polarizer.valueChanged.connect(lambda value: angle.setText(f"{value}°"))
        self.plot = tip(Plot(130), "Counts above black, against the polarizer's angle in degrees.")
        self.pixel_title = label("Pixel", "heading")
        self.pixel = tip(label(CLICK_HINT, wrap=True), ERROR_HINT)
        hint = "Drag the rectangle to move it, a corner to size it."
        self.use_region = tip(QCheckBox("Statistics of a region"), hint)
        self.region = tip(
            label(wrap=True),
            "Over valid pixels, in counts averaged over colours. DoLP and AoLP come from the mean "
            "Stokes values, so noise does not bias them as it does each pixel's DoLP.",
        )
        self.region.hide()
        for text in (self.pixel, self.region):
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        cards = (
            (self.findings,),
            (row(label("Virtual polarizer", "heading"), STRETCH, angle), self.polarizer),
            (self.pixel_title, self.plot, self.pixel),
            (self.use_region, self.region),
        )
        layout = column(*(card(column(*items, margin=10, spacing=5)) for items in cards), STRETCH)
        layout.setStretch(2, 1000)
        layout.insertWidget(4, self.spectrum)
        layout.insertWidget(1, self.shape)
        if chart := self.plot.parentWidget():
            chart.setMaximumHeight(420)
        self.setLayout(layout)

    def show_maps(self, maps: Maps) -> None:
        self.findings.show_info(maps.info)
        self.spectrum.show_spectrum(maps.info.residual_spectrum)

    def show_curve(self, curve: PixelCurve | None, maps: Maps) -> None:
        self.shape.show_pixel(maps, curve and (curve.row, curve.column))
        plot = self.plot.item
        plot.clear()
        if curve is None:
            self.pixel_title.setText("Pixel")
            self.pixel.setText(CLICK_HINT)
            self._span_angles(0, 180, 1)
            return
        low, high = min(curve.angles_deg.min().round(), 0), max(curve.angles_deg.max(), 180)
        smooth_deg = np.linspace(low, high, 181)
        fitted = curve.fitted(smooth_deg)
        colours = CHANNEL_COLOURS if fitted.shape[1] == 3 else (theme().accent,)
        for channel, colour in enumerate(colours):
            plot.plot(smooth_deg, fitted[:, channel], pen=colour, antialias=True)
            if curve.samples is not None:
                size = 3 if len(curve.samples) > 40 else 6
                dots = {"symbol": "o", "symbolSize": size, "symbolPen": None, "symbolBrush": colour}
                plot.plot(curve.angles_deg, curve.samples[:, channel], pen=None, **dots)
        values = fitted if curve.samples is None else np.concatenate([fitted, curve.samples])
        self._span_angles(low, high, float(values.max(initial=0, where=np.isfinite(values))) or 1)
        self.pixel_title.setText(f"Pixel at x {curve.column}, y {curve.row}")
        lines = [_reading(curve)]
        is_shot = "depth_m" in curve.extras
        if not curve.valid:
            lines.append(_UNMEASURED if is_shot else "Invalid: clipped or too dark.")
        if not is_shot and curve.samples is None:
            lines.append("The frames are not at hand: only the fit is shown.")
        elif not is_shot and maps.info.corrections:
            lines.append("The dots are as recorded; the curve is corrected.")
        self.pixel.setText("\n".join(lines))

    def show_statistics(self, values: dict[str, float] | None) -> None:
        self.region.setVisible(values is not None)
        if values is None:
            return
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
        self.region.setText(text.format(**values))

    def _span_angles(self, low_deg: float, high_deg: float, highest_dn: float) -> None:
        plot = self.plot.item
        plot.setXRange(low_deg, high_deg, padding=0.07)
        plot.setYRange(0, highest_dn, padding=0.07)
        step = 45 * max(round((high_deg - low_deg) / 200), 1)
        ticks = range(int(low_deg) // step * step, int(high_deg) + 1, step)
        plot.getAxis("bottom").setTicks([[(tick, f"{tick}°") for tick in ticks]])
