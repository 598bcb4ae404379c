"""The right end of the window's top bar: the project, its count, and the devices."""

from collections.abc import Iterable

from PySide6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from .devices.controller import RigController, SweepController
from .session import Session
from .widgets.basic import ElidedLabel, label, restyle, tip
from .widgets.layouts import row


class StatusStrip(QWidget):
    def __init__(
        self,
        session: Session,
        sweep: SweepController,
        rig: RigController,
        badges: Iterable[QWidget],
    ) -> None:
        super().__init__()
        self._session, self._sweep, self._rig = session, sweep, rig
        self.project_name = ElidedLabel("heading")
        self.project_name.setMaximumWidth(300)
        self.count = label(role="muted")
        self.goal = QProgressBar(textVisible=False)
        self.goal.setFixedWidth(90)
        self.devices = label()
        project = self.project_name, self.count, self.goal
        self.setLayout(row(*badges, *project, self.devices, spacing=14))
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Preferred)
        session.project_changed.connect(self._show_project)
        session.entries_changed.connect(self._show_project)
        for devices in (sweep, rig):
            devices.state_changed.connect(self._show_devices)
        self._show_project()
        self._show_devices()

    def _show_project(self) -> None:
        project, plan = self._session.project, self._session.set_plan
        for widget in (self.project_name, self.count, self.goal):
            widget.setVisible(project is not None)
        if project:
            tip(self.project_name, str(project.folder)).setText(project.folder.name)
            so_far = " so far" if self._session.unread else ""
            count, goal = len(plan.taken), project.record.goal
            tip(self.count, plan.summary).setText(f"{count:,} of {goal:,} ready to export{so_far}")
            tip(self.goal, plan.summary).setValue(min(100 * count // goal, 100))

    def _show_devices(self) -> None:
        bench, rig = self._sweep.bench, self._rig.bench
        infos = [bench.camera.info, bench.rotator.info] if bench else []
        infos += rig.rig.cameras if rig else ()
        tip(self.devices, "\n".join(f"{info.model}, serial {info.serial}" for info in infos))
        if not infos:
            text, tone = "○ Not connected", ""
        elif self._sweep.simulator or self._rig.simulator:
            text, tone = "● Simulated", "warn"
        else:
            text, tone = "● Connected", "good"
        restyle(self.devices, tone=tone).setText(text)
