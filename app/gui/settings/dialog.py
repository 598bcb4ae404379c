"""The dialog of a project's settings: everyday choices first, and the wiring apart from them."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from pydantic import ValidationError
from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QStackedWidget, QWidget

from ....core.errors import InputError
from ....core.settings import Settings, TurntableSettings
from ....drivers.simulated.hands import CHANGER
from ..devices.controller import RigController, SweepController
from ..session import Session
from ..widgets.basic import button, choice_box, label, make_exclusive, restyle
from ..widgets.dialogs import FormDialog
from ..widgets.layouts import STRETCH, LayoutItem, card, column, row
from .editors import editor_for
from .fields import FIELDS, HAS_TABLE, PAGES, SettingsPage

OWN_VALUES = "Your own values"
_FROM_CALIBRATION = "mount.zero_deg", "mount.clockwise", "camera.black_dn"
_SWEEP_REOPENS = "mount.address", "mount.duty_cycle", "operator.driver"
_RIG_REOPENS = (
    *(f"rig.{key}" for key in ("primary", "strobe_line", "trigger_line", "edge", "invert_strobe")),
    *("rig.supply_3v3", "rig.bandwidth_mb_per_s", "rig.max_spread_us", "operator.driver"),
)
_NO_TABLE = {f"turntable.{key}": getattr(TurntableSettings(), key) for key in ("driver", "address")}


def edit_settings(
    parent: QWidget, session: Session, sweep: SweepController, rig: RigController, page: str = ""
) -> None:
    """Open the dialog, at the page of this title, and bring what is saved to the devices."""
    before = session.settings

    def differs(keys: Iterable[str]) -> bool:
        return any(_value(before, key) != _value(session.settings, key) for key in keys)

    def apply() -> None:
        rig.follow_settings(differs(_RIG_REOPENS))
        sweep.follow_settings(differs(_SWEEP_REOPENS))

    dialog = SettingsDialog(parent, session, simulated=bool(sweep.simulator or rig.simulator))
    dialog.show_page(page or PAGES[0].title)
    dialog.accepted.connect(apply)
    dialog.open()


def _value(settings: Settings, key: str) -> Any:
    section, name = key.split(".")
    return getattr(getattr(settings, section), name)


class SettingsDialog(FormDialog):
    def __init__(self, parent: QWidget, session: Session, simulated: bool = False) -> None:
        assert session.project
        self._session = session
        self.editors = {key: editor_for(field) for key, (_, field) in FIELDS.items()}
        self.presets: dict[str, QComboBox] = {}
        plug_ins = self.editors["operator.driver"].widget
        assert isinstance(plug_ins, QComboBox)
        plug_ins.insertItem(0, "None", "")
        if simulated:
            plug_ins.insertItem(1, "Simulated polarizer changer", CHANGER)
        for key, editor in self.editors.items():
            section, name = key.split(".")
            is_record = section == "project"
            editor.show(
                getattr(session.project.record, name)
                if is_record
                else _value(session.settings, key)
            )
        self._shown = self._values()
        self._stack = QStackedWidget()
        self.page_buttons = {
            page.title: button(page.title, partial(self.show_page, page.title), role="step")
            for page in PAGES
        }
        contents: list[LayoutItem] = []
        for is_wiring, heading in ((False, "Everyday"), (True, "Wiring, set once")):
            contents.append(label(heading, "muted"))
            contents += (self.page_buttons[p.title] for p in PAGES if p.is_wiring == is_wiring)
            contents.append(label())
        for page in PAGES:
            self._stack.addWidget(self._laid_out(page))
        for made in self.page_buttons.values():
            made.setAutoDefault(False)  # Enter saves
        body = row(column(*contents, STRETCH, spacing=4), self._stack, spacing=16, grow={1: 1})
        super().__init__(parent, "Project settings", "Save", self._save, body)
        make_exclusive(self, self.page_buttons.values())
        self.setMinimumWidth(960)
        self.editors[HAS_TABLE].edited.connect(self._follow_table)
        self._follow_table()
        self.show_page(PAGES[0].title)

    def show_page(self, title: str) -> None:
        self.page_buttons[title].setChecked(True)
        self._stack.setCurrentIndex(list(self.page_buttons).index(title))

    def _laid_out(self, page: SettingsPage) -> QWidget:
        rows: list[tuple[str, QWidget, str]] = []
        if page.presets:
            rows.append(("Preset", self._preset_box(page), "It fills in some of the fields below."))
        for field in page.fields:
            widget, hint = self.editors[field.key].widget, field.hint
            if field.key in _FROM_CALIBRATION and self._session.settings.sweep.calibration:
                widget.setEnabled(False)
                hint = "Sweeps take this from the calibration in force."
            widget.setAccessibleName(field.label)
            rows.append(("" if isinstance(widget, QCheckBox) else field.label, widget, hint))
        grid = QGridLayout()
        grid.setSpacing(10)
        grid.setColumnMinimumWidth(0, 140)
        grid.setColumnStretch(2, 1)
        for number, (name, widget, hint) in enumerate(rows):
            widget.setFixedWidth(210)
            grid.setRowMinimumHeight(number, 32)
            for place, cell in enumerate((label(name), widget, label(hint, "muted", wrap=True))):
                grid.addWidget(cell, number, place)
        return card(column(label(page.title, "title"), grid, STRETCH, margin=16, spacing=12))

    def _preset_box(self, page: SettingsPage) -> QComboBox:
        box = choice_box({name: name for name in page.presets})
        box.setPlaceholderText(OWN_VALUES)

        def fill() -> None:
            for key, value in page.presets[box.currentText()].items():
                self.editors[key].show(value)

        def name_present() -> None:
            matching = (
                number
                for number, values in enumerate(page.presets.values())
                if all(self.editors[key].read() == value for key, value in values.items())
            )
            box.setCurrentIndex(next(matching, -1))

        box.activated.connect(fill)
        for field in page.fields:
            self.editors[field.key].edited.connect(name_present)
        name_present()
        self.presets[page.title] = box
        return box

    def _follow_table(self) -> None:
        """A turntable that nothing names yet gets the first free address on the mount's bus."""
        values = self._values()
        for field in FIELDS[HAS_TABLE][0].fields[1:]:
            self.editors[field.key].widget.setEnabled(values[HAS_TABLE])
        is_nameless = _NO_TABLE.items() <= values.items() and not values["turntable.port"]
        if values[HAS_TABLE] and is_nameless:
            self.editors["turntable.address"].show("2" if values["mount.address"] == "1" else "1")

    def _values(self) -> dict[str, Any]:
        values = {key: editor.read() for key, editor in self.editors.items()}
        values["turntable.port"] = values["turntable.port"] or None
        return values if values[HAS_TABLE] else values | _NO_TABLE | {"turntable.port": None}

    def _save(self) -> None:
        """Only what was edited is saved, since the boxes round what they show."""
        assert self._session.project
        self._follow_table()
        sections: dict[str, dict[str, Any]] = {}
        for key, value in self._values().items():
            if value != self._shown[key] and key != HAS_TABLE:
                section, name = key.split(".")
                sections.setdefault(section, {})[name] = value
        record = sections.pop("project", {})
        problems = _problems(partial(self._session.project.changed, **record), "project.")
        problems |= _problems(partial(self._session.settings.changed, **sections))
        self._point_at(problems or _table_problems(self._session.settings.changed(**sections)))
        self._session.change_record(**record)
        self._session.change_settings(**sections)

    def _point_at(self, problems: dict[str, str]) -> None:
        """Mark the fields that are wrong, go to the first, and raise what is wrong with each."""
        lines = []
        for key, editor in self.editors.items():
            restyle(editor.widget, tone="bad" if key in problems else "")
        for key, problem in problems.items():
            if key not in FIELDS:
                lines.append(problem)
                continue
            page, field = FIELDS[key]
            if not lines:
                self.show_page(page.title)
                self.editors[key].widget.setFocus()
            lines.append(f"{page.title} > {field.label}: {problem}")
        if lines:
            raise InputError("\n".join(lines))


def _problems(change: Callable[[], object], prefix: str = "") -> dict[str, str]:
    """What keeps a change from being made, by the key at fault and in the dialog's words."""
    try:
        change()
    except InputError as error:
        if not isinstance(error.__cause__, ValidationError):
            raise
        return dict(_located(one, prefix) for one in error.__cause__.errors())
    return {}


def _located(problem: Any, prefix: str) -> tuple[str, str]:
    key = prefix + ".".join(map(str, problem["loc"][:2]))
    text = problem["msg"].removeprefix("Value error, ").rstrip(".")
    # A rule that spans a section names the key to change.
    if (named := re.search(r"set (\w+) = false", text)) and f"{key}.{named[1]}" in FIELDS:
        key, text = f"{key}.{named[1]}", text.replace(named[0], "untick this")
    return key, f"{text}."


def _table_problems(settings: Settings) -> dict[str, str]:
    try:
        if settings.turntable.is_named:
            settings.table_on_its_port()
    except InputError as error:
        return {"turntable.address": str(error)}
    return {}
