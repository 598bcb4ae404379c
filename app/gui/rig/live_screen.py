"""The rig at work: the scene's description, the views and maps, and the cameras' state."""

import time
from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QWidget

from ....core.calibration import RigCalibration
from ....core.errors import InputError
from ....core.findings import Finding
from ....core.rig import MIDDLE, FrameSet
from ..devices.rate import NO_VALUE
from ..devices.stations import RigStation
from ..remedies import in_window
from ..widgets.basic import ElidedLabel, button, label, number_box, restyle, tip
from ..widgets.image_view import link_views
from ..widgets.layouts import STRETCH, card, column, form, row, side_panel
from ..widgets.row_card import RowCard
from ..widgets.scene_form import SceneForm
from ..widgets.verdict import VerdictBox
from ..workers import Worker
from .figures import HISTOGRAM_EVERY_S, StreamFigures, ViewsHistogram
from .live_maps import LiveMaps
from .method_choice import MethodChoice
from .thumbnail import ShotThumbnail
from .views import ThreeViews

_PROBE_HINT = "Point at the middle view or at a map to read its values."


class LiveScreen(QWidget):
    calibrate_wanted = Signal()

    def __init__(self, station: RigStation) -> None:
        super().__init__()
        self._station = station
        self.polarizer_expected = False
        """Whether a ground truth has asked for the mount's polarizer before the middle camera."""
        self.scene = SceneForm()
        self.views = ThreeViews(station, stacked=True, figures_every_s=HISTOGRAM_EVERY_S)
        self.maps = LiveMaps(station)
        self.views.feed.newest = self._set_to_view
        self.probe = ElidedLabel()
        self._probed: tuple[int, int] | None = None
        self.figures, self.histogram = StreamFigures(station), ViewsHistogram()
        link_views([pane.view for pane in (*self.views.panes, *self.maps.panes)])
        for pane in (self.views.panes[MIDDLE], *self.maps.panes):
            pane.view.hovered.connect(self._on_hovered)
        self.views.previewed.connect(self.histogram.show_previews)
        self.views.previewed.connect(self._show_fault)
        self.maps.previewed.connect(self._on_mapped)
        self._on_hovered(None)

        self.misfit = restyle(label(wrap=True), tone="warn")
        self.misfit.hide()
        self.fault, self.remedy = label(role="heading", wrap=True), label(wrap=True)
        self._banner = restyle(card(column(self.fault, self.remedy, margin=10)), tone="bad")
        self._show_findings(())
        self.fit_button = button("Fit", self.fit, "Show the whole of every view and map.")
        probe = row(column(self.probe, self.misfit), self.fit_button, grow={0: 1})
        probe.setContentsMargins(10, 3, 3, 3)
        maps = column(self._banner, self.maps, card(probe), grow={1: 1})
        self.row_card = RowCard(self.scene)
        items = label("Scene", "heading"), self.scene, self.row_card
        described = column(*items, margin=10, grow={1: 1, 2: 1})
        self.method = MethodChoice()
        left = side_panel(215, card(described), self._calibration_card())
        right = side_panel(267, self._exposure_card(), self.figures, self._shot_card())
        for panel in (left, right):
            panel.setFixedWidth(panel.minimumWidth())
        self.setLayout(row(left, self.views, maps, right, grow={1: 2, 2: 7}))

    def _calibration_card(self) -> QWidget:
        self.calibration = label(wrap=True)
        self.calibrate_button = button("Calibrate…", self.calibrate_wanted.emit)
        heading = row(label("Calibration", "heading"), STRETCH, self.calibrate_button, spacing=0)
        items = heading, self.calibration, form({"Method": self.method})
        self._calibration_frame = card(column(*items, margin=10, spacing=6))
        return self._calibration_frame

    def _exposure_card(self) -> QWidget:
        self.exposure = number_box(0, 1, 2, " ms", "The middle camera's exposure time.")
        self.exposure.setSpecialValueText(NO_VALUE)  # until the cameras have been read
        self.exposure.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
        self.exposure.lineEdit().returnPressed.connect(self.exposure.clearFocus)
        hint = "Setting the exposure by hand turns this off."
        self.automatic = tip(QCheckBox("Meter before each shot"), hint)
        self.automatic.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.meter_button = button("Meter (M)", hint="Expose so that no view clips.")
        self.controls = QWidget()
        exposure = row(self.exposure, self.meter_button, spacing=6, grow={0: 1})
        self.controls.setLayout(column(exposure, self.automatic, spacing=4))
        made = card(column(self.histogram, self.controls, margin=8, spacing=6))
        made.setMaximumHeight(280)
        return made

    def _shot_card(self) -> QWidget:
        self.shot_name = ElidedLabel("heading")
        self.shot_name.setText("No shot yet")
        self.thumbnail = ShotThumbnail(Worker("thumbnail", self._station))
        self.verdict = VerdictBox()
        self.backlog = label(role="muted", wrap=True)
        self.view_button = button("View", hint="Open this shot in the viewer.")
        self.thumbnail.clicked.connect(self.view_button.click)
        self.view_button.setEnabled(False)
        self.decision = label(role="heading", wrap=True)
        self.keep_button, self.reject_button = button("Keep (K)"), button("Reject (X)")
        # Above the findings, which can push what follows them out of sight.
        decide = row(self.keep_button, self.reject_button, self.view_button, spacing=4)
        items = self.shot_name, self.thumbnail, decide, self.decision, self.verdict, self.backlog
        return card(column(*items, STRETCH, margin=8, spacing=4))

    def fit(self) -> None:
        for pane in (*self.views.panes, *self.maps.panes):
            pane.view.fit()

    def clear(self) -> None:
        self.views.clear()
        self.histogram.clear()
        self._show_findings(())
        self.maps.set_calibration(None)

    def show_exposure(self, exposure_us: float, limits_us: Sequence[float], held: bool) -> None:
        with QSignalBlocker(self.exposure):
            self.exposure.setSpecialValueText("")
            self.exposure.setRange(limits_us[0] / 1000, limits_us[1] / 1000)
            self.exposure.setValue(exposure_us / 1000)
        self.automatic.setChecked(not held)

    def show_calibration(self, found: RigCalibration | None, problem: InputError | None) -> None:
        self.maps.set_calibration(found, "Needs a calibration.")
        if found is None:
            self.figures.maps_rate.clear()
        lack = "It cannot be used." if problem else "The rig is not calibrated."
        text = f"In force: {found.calibration_id}" if found else f"{lack} Shots can still be taken."
        self.misfit.setText(in_window(problem or ""))
        self.misfit.setVisible(problem is not None)
        self.probe.setVisible(found is not None or problem is None)
        self.calibration.setText(text)
        restyle(self._calibration_frame, tone="" if found else "warn")
        self._on_hovered(self._probed)

    def _set_to_view(self) -> FrameSet | None:
        """The set for the views: that of the maps, which is binned already."""
        newest, mapped = self._station.newest_set, self.maps.preview
        is_mapping = newest and self.maps.isVisible() and self.maps.can_map(newest)
        return mapped.taken if mapped and is_mapping else newest

    def _on_hovered(self, pixel: tuple[int, int] | None) -> None:
        self._probed = pixel
        values = self.maps.describe_pixel(*pixel) if pixel else ""
        restyle(self.probe, role="" if values else "muted").setText(values or _PROBE_HINT)

    def _on_mapped(self) -> None:
        self.views.feed.pull()
        self.figures.maps_rate.note(time.monotonic())
        self._show_fault()
        self._on_hovered(self._probed)

    def _show_fault(self) -> None:
        preview = self.maps.preview
        self._show_findings(preview.maps.info.findings if preview else self.views.findings)

    def _show_findings(self, findings: Sequence[Finding]) -> None:
        if findings and self.maps.preview:  # no pixel of it is valid
            why = "No maps while the polarizer is in." if self.polarizer_expected else "No maps."
            for pane in self.maps.panes:
                pane.clear(why)
        if self.polarizer_expected:
            findings = [finding for finding in findings if finding.code == "lens-covered"]
        self.fault.setText(" ".join(finding.message for finding in findings))
        self.remedy.setText(" ".join(dict.fromkeys(in_window(one.remedy) for one in findings)))
        for widget in (self.fault, self._banner):
            widget.setVisible(bool(findings))
