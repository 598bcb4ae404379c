"""Carries the framing controls to the devices and into the project's settings."""

from contextlib import suppress
from functools import partial

import numpy as np
from PySide6.QtCore import QObject

from ....acquisition.bench import Bench
from ....acquisition.sweep.region import (
    SensorSurvey,
    centred,
    film_outlines,
    region_changes,
    region_near,
)
from ....core.calibration import SweepCalibration
from ....core.errors import InputError, StorageError
from ....core.findings import Box
from ....core.frames import Exposure, Region
from ....drivers.interfaces import CameraLimits
from ....storage.calibration_file import load_calibration
from ..devices.controller import SweepController
from ..session import Session
from ..widgets.basic import show_value
from ..widgets.film_outline import FilmOutline
from ..widgets.scene_form import bind_to_project
from .page import SweepPage
from .region_dialog import RegionDialog

_ReadBack = tuple[Exposure, Region, float | None, SweepCalibration | None, list[np.ndarray]]


class Framing(QObject):
    def __init__(self, page: SweepPage, devices: SweepController, session: Session) -> None:
        super().__init__(page)
        self._screen, self._panel, self._station = page.framing, page.framing.camera, page.station
        self._devices, self._session, self._previewer = devices, session, page.previewer
        self._calibration: SweepCalibration | None = None
        self.film = FilmOutline(self._screen.view)
        bind_to_project(page.framing.scene, session, devices.failed.emit)
        for box in (self._panel.exposure, self._panel.gain):
            box.valueChanged.connect(lambda: self._hold_exposure(True))
        self._panel.automatic.clicked.connect(lambda automatic: self._hold_exposure(not automatic))
        self._panel.region_edited.connect(self._on_region_edited)
        self._panel.restore_button.clicked.connect(self._restore_calibrated)
        self._panel.angle.valueChanged.connect(self._turn_mount)
        self._screen.area.edited.connect(self._on_area_edited)
        self._screen.ghost.follow(session)

    def show_connected(self) -> None:
        """Fill the boxes before the slow homing, since an edit of one stores the values of all."""
        bench = self._station.bench
        assert bench
        limits, wanted = bench.camera.limits, self._session.settings.camera
        exposure_us = wanted.exposure_us or bench.camera.exposure.exposure_us
        self._panel.show_limits(limits)
        self._panel.angle.setEnabled(not bench.rotator.is_turned_by_hand)
        exposure = Exposure(exposure_us=exposure_us, gain=wanted.gain)
        self._panel.show_camera(exposure, limits.region_for(wanted))

    def apply_settings(self) -> None:
        """Make the camera follow the project's settings, and show what it reads back."""
        settings, station = self._session.settings, self._station
        wanted = settings.camera
        self._panel.automatic.setChecked(wanted.exposure_us is None)
        self._panel.centred = wanted.left_px is None and wanted.top_px is None
        self._screen.area.show_area(settings.sweep.metering_area)
        self._previewer.metering_area = settings.sweep.metering_area
        station.bracket_ratio = settings.sweep.bracket

        def apply(bench: Bench) -> _ReadBack:
            camera = bench.camera
            station.sensor = bench.sensor(settings)
            if (region := camera.limits.region_for(wanted)) != camera.region:
                camera.set_region(region)
            if wanted.exposure_us is not None:
                camera.set_exposure(Exposure(exposure_us=wanted.exposure_us, gain=wanted.gain))
            station.live = True
            calibration, films = None, []
            if settings.sweep.calibration:
                with suppress(InputError):  # the sweep says what is wrong with the file
                    calibration = load_calibration(settings.sweep.calibration, SweepCalibration)
            with suppress(InputError, StorageError):  # and with the history of zeros
                films = film_outlines(bench, calibration)
            return camera.exposure, camera.region, bench.rotator.angle_deg, calibration, films

        def show(read_back: _ReadBack) -> None:
            exposure, region, angle_deg, self._calibration, films = read_back
            self.film.show_outlines(films, "Fixed film: keep it in view")
            self._panel.show_camera(exposure, region)
            if region != self._screen.ghost.live_region:
                self._screen.ghost.live_region = region
                self._screen.look.clear()
            # A gain that is left to the metering will be the calibration's.
            is_free = wanted.exposure_us is None and wanted.gain == 1
            self._show_misfit(region, self._usual_gain if is_free else wanted.gain)
            if angle_deg is not None:
                self.show_angle(angle_deg)

        self._devices.adjust("camera", apply, show)

    def adopt_metered(self, exposure: Exposure) -> None:
        if self._session.settings.camera.exposure_us is not None:
            metered = {"exposure_us": exposure.exposure_us, "gain": max(exposure.gain, 1)}
            self._session.change_settings(camera=metered)

    def choose_region(self, survey: SensorSurvey) -> None:
        if self._screen.isVisible():
            RegionDialog(self._screen, survey, partial(self._use_region, survey.limits)).open()

    def home_mount(self) -> None:
        """Turn the mount to 0°, since its angle is unknown until it has been homed."""
        self.show_angle(0)
        if self._panel.angle.isEnabledTo(self._panel):
            self._turn_mount(0)
        self.apply_settings()

    def show_angle(self, angle_deg: float) -> None:
        show_value(self._panel.angle, round(angle_deg, 1) % 360)

    def _show_misfit(self, region: Region, gain: float) -> None:
        self._panel.show_misfit("")
        if calibration := self._calibration:
            try:
                calibration.require_fits(calibration.serials, region, gain)
            except InputError as error:
                self._panel.show_misfit(error.cause)

    @property
    def _usual_gain(self) -> float:
        return max((self._calibration and self._calibration.gain) or 1.0, 1.0)

    def _restore_calibrated(self) -> None:
        if (calibration := self._calibration) and (bench := self._station.bench):
            self._session.change_settings(camera={"gain": self._usual_gain})
            self._use_region(bench.camera.limits, calibration.region or bench.camera.region)

    def _hold_exposure(self, held: bool) -> None:
        exposure_us = self._panel.exposure.value() * 1000 if held else None
        gain = self._panel.gain.value() if held else self._usual_gain
        self._session.change_settings(camera={"exposure_us": exposure_us, "gain": gain})
        self.apply_settings()

    def _on_area_edited(self, area: Box | None) -> None:
        self._session.change_settings(sweep={"metering_area": area})
        self._previewer.metering_area = area

    def _on_region_edited(self, is_centred: bool) -> None:
        if (bench := self._station.bench) is None:
            return
        limits = bench.camera.limits
        typed = {name: box.value() // 2 * 2 for name, box in self._panel.region.items()}
        region = region_near(limits, **typed)
        self._use_region(limits, centred(limits, region) if is_centred else region)

    def _use_region(self, limits: CameraLimits, region: Region) -> None:
        self._session.change_settings(**region_changes(self._session.settings, limits, region))
        self._screen.reset_sharpness()
        if self._station.bench:  # or a cable came out while the region was being dragged
            self.apply_settings()

    def _turn_mount(self, angle_deg: float) -> None:
        self._devices.adjust("angle", lambda bench: bench.rotator.move_to(angle_deg), None)
