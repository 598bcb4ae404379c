"""The band that marks simulation, with buttons that move the simulated polarizer and cables."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMenu

from ....core.capture import Faults
from ....drivers.simulated.bench import SimulatedBench
from ....drivers.simulated.ell14_emulator import MountFault
from ....drivers.simulated.rig import SimulatedRig
from .basic import ElidedLabel, button, label
from .layouts import STRETCH, Card, row

Simulator = SimulatedBench | SimulatedRig
SWEEP_FAULTS = {
    "A wedged polarizer": Faults(wander_px=1),
    "A drifting lamp": Faults(drift=0.05),
    "A flickering lamp": Faults(flicker=0.03),
    "A ball that moves": Faults(moved_px=3),
    "A hand in one frame": Faults(spoiled=0.9),
    "A loose polarizer": Faults(slip=0.1),
    "A nudge before the RGB frame": Faults(rgb_shift_px=3),
    "No flaw": None,
}
_NO_MEASUREMENT = "Nothing captured here is a measurement."


class SimulationBar(Card):
    def __init__(self) -> None:
        super().__init__("simulated")
        self._world: Simulator | None = None
        self.polarizer_button = button("", self._move_polarizer, "Your hand at the polarizer.")
        self.scene_button = button("Set up another scene", self._rearrange, "Move the objects.")
        trouble = button("Cause trouble ▾", hint="Rehearse what can go wrong.")
        self.trouble_menu = QMenu(trouble)
        self.trouble_menu.addAction("Pull a camera's cable", self._unplug_camera)
        self.trouble_menu.addAction("Pull the mount's cable", self._unplug_mount)
        self.trouble_menu.addAction("Jam the mount", self._jam_mount)
        self._rig_troubles = [
            self.trouble_menu.addAction("Pull the synchronization cable", self._unplug_sync),
            self.trouble_menu.addAction("Cap or uncap the left lens", self._move_cap),
        ]
        self.fault_menu = self.trouble_menu.addMenu("Flaw the sweeps with")
        for text, faults in SWEEP_FAULTS.items():
            self.fault_menu.addAction(text, lambda faults=faults: self._plant(faults))
        self.note = ElidedLabel()
        trouble.setMenu(self.trouble_menu)
        buttons = self.polarizer_button, self.scene_button, trouble
        layout = row(label("SIMULATED DEVICES", "heading"), self.note, STRETCH, *buttons)
        layout.setContentsMargins(12, 3, 8, 3)
        self.setLayout(layout)
        timer = QTimer(self, interval=150)
        timer.timeout.connect(self._show_state)
        timer.start()
        self.hide()

    def show_world(self, world: Simulator | None) -> None:
        self._world = world
        for action in self._rig_troubles:
            action.setVisible(isinstance(world, SimulatedRig))
        self.fault_menu.menuAction().setVisible(isinstance(world, SimulatedBench))
        self.setVisible(world is not None)
        self._show_state()

    @property
    def world(self) -> Simulator:
        assert self._world
        return self._world

    def _show_state(self) -> None:
        if self._world:
            fitted = self._world.polarizer_fitted
            self.polarizer_button.setText(f"{'Remove' if fitted else 'Fit'} the polarizer")
            planted = self._world.simulation.faults
            flaws = [text for text, one in SWEEP_FAULTS.items() if one and one == planted]
            self.note.setText(f"In every sweep: {flaws[0].lower()}." if flaws else _NO_MEASUREMENT)

    def _move_polarizer(self) -> None:
        self.world.polarizer_fitted = not self.world.polarizer_fitted
        self._show_state()

    def _rearrange(self) -> None:
        self.world.change(seed=self.world.simulation.seed + 1)

    def _plant(self, faults: Faults | None) -> None:
        self.world.change(faults=faults)

    def _unplug_camera(self) -> None:
        if isinstance(self.world, SimulatedRig):
            self.world.unplugged.add("right")
        else:
            self.world.camera_plugged_in = False

    def _unplug_sync(self) -> None:
        assert isinstance(self.world, SimulatedRig)
        self.world.sync_cable_in = False

    def _move_cap(self) -> None:
        assert isinstance(self.world, SimulatedRig)
        self.world.capped.symmetric_difference_update(["left"])

    def _unplug_mount(self) -> None:
        self.world.mount.plugged_in = False

    def _jam_mount(self) -> None:
        self.world.mount.inject(MountFault.STALL, times=1000)
