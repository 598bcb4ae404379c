"""The import dialog's controls: one for each field of `ReadOptions`, the rare ones folded away."""

import contextlib
import re
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from ....core.bayer import BAYER_PATTERNS
from ....core.errors import InputError
from ....storage.outside.choosing import ChoiceField
from ....storage.outside.options import ReadOptions
from ....storage.outside.preview import ReadPreview
from ....storage.outside.sources import READERS
from ..widgets import dialogs
from ..widgets.basic import button, choice_box, tip
from ..widgets.layouts import STRETCH, align_labels, column, form, row

_PATTERNS = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in READERS)
FILE_KINDS = f"Captures, maps and images ({_PATTERNS});;All files (*)"
_IMAGE_KINDS = f"Images ({_PATTERNS});;All files (*)"
_TEXT_KINDS = "Text (*.txt *.csv *.tsv *.TXT *.CSV *.TSV);;All files (*)"

INSTRUMENTS: dict[str, dict[str, Any]] = {
    "A turning polarizer": {"half_wave": False, "mosaic": None},
    "A turning half-wave plate": {"half_wave": True, "mosaic": None},
    "A mono polarization camera": {"half_wave": False, "mosaic": "mono"},
    "A colour polarization camera": {"half_wave": False, "mosaic": "colour"},
}
CURVES: dict[str, dict[str, Any]] = {
    "As the files state": {"undo_srgb": False, "linear": False},
    "sRGB: undo it": {"undo_srgb": True, "linear": False},
    "Linear": {"undo_srgb": False, "linear": True},
}
CHOICES: dict[ChoiceField, str] = {"scene": "Scene", "array": "Array", "angle_axis": "Angle axis"}
_AXES = "0", "1", "2", "3"
_RARE = {"glob", "repeats", "bayer", "black_dn", "white_dn", "dark", "same_exposure"}


class ImportForm(QWidget):
    changed = Signal()

    def __init__(self, options: ReadOptions, folder: Path) -> None:
        """`folder` is where files of angles and dark frames are looked for."""
        super().__init__()
        self._folder = folder
        # Only what a person chose: a first value that stood in must not outlive other options.
        self._chosen = {name: getattr(options, name) for name in CHOICES}
        self.choices: dict[ChoiceField, QComboBox] = {
            name: QComboBox(minimumContentsLength=12) for name in CHOICES
        }
        self.angles = _line(
            options.angles,
            "0, 45, 90, 135  or  0:180:15  or a file",
            "Degrees, one for each ticked image. A range leaves out its end.",
        )
        self.angles_button = button("File…", lambda: self._ask(self.angles, "Angles", _TEXT_KINDS))
        self.instrument = _preset_box(INSTRUMENTS, options, "What set the angle of each image.")
        self.curve = _preset_box(CURVES, options, "The fit needs linear values. JPEGs are sRGB.")
        stated = "from the files"
        self.black = _line(options.black_dn, f"{stated}, or 0", "The counts that no light gives.")
        self.white = _line(options.white_dn, stated, "The counts at which the sensor clips.")
        self.dark = _line(options.dark, "none", "An image taken with the lens covered.")
        dark_button = button("File…", lambda: self._ask(self.dark, "Dark frame", _IMAGE_KINDS))
        patterns = {stated: None} | {name: name for name in BAYER_PATTERNS}
        hint = "For raw colour frames: the top left 2 × 2 pixels, row by row."
        self.bayer = choice_box(patterns, hint, options.bayer)
        self.glob = _line(
            options.glob, "any; or such as *.tif", "Chooses among the images of a folder."
        )
        self.repeats = QCheckBox("The images of one angle are repeats of one scene")
        self.repeats.setChecked(options.repeats)
        self.same_exposure = QCheckBox("Ignore the exposures that the files state")
        self.same_exposure.setChecked(options.same_exposure)
        self._angles_row = row(self.angles, self.angles_button)
        self._usual = form(
            {
                **{title: self.choices[name] for name, title in CHOICES.items()},
                "Taken with": self.instrument,
                "Angles": self._angles_row,
                "Tone curve": self.curve,
            }
        )
        rare = form(
            {
                "Black level": self.black,
                "White level": self.white,
                "Dark frame": row(self.dark, dark_button),
                "Bayer pattern": self.bayer,
                "Only names like": self.glob,
            }
        )
        self.rare = QWidget()
        self.rare.setLayout(column(rare, self.repeats, self.same_exposure, spacing=6))
        self.more = button("More options")
        self.more.setCheckable(True)
        self.more.toggled.connect(self.rare.setVisible)
        self.rare.hide()
        self.more.setChecked(bool(_RARE & options.given.keys()))
        self.setLayout(column(self._usual, row(self.more, STRETCH), self.rare))
        align_labels(self)
        for one in (self.angles_button, dark_button, self.more):
            one.setAutoDefault(False)
        self._connect()

    def _connect(self) -> None:
        for name, box in self.choices.items():
            box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.textActivated.connect(partial(self._choose, name))
        for signal in (self.glob.textChanged, self.repeats.toggled):
            signal.connect(lambda: self._choose("scene", None))
        self.instrument.currentIndexChanged.connect(self._follow_instrument)
        self._is_mosaic = False
        self._follow_instrument(keep_scene=True)
        for signal in (
            *(line.textChanged for line in (self.angles, self.black, self.white, self.dark)),
            *(box.currentIndexChanged for box in (self.curve, self.bayer)),
            self.same_exposure.toggled,
        ):
            signal.connect(lambda: self.changed.emit())

    def options(self) -> ReadOptions:
        """`InputError` names what cannot be used as it was typed."""
        dark = _unquoted(self.dark)
        return ReadOptions().changed(
            **self._chosen,
            **INSTRUMENTS[self.instrument.currentText()],
            **CURVES[self.curve.currentText()],
            angles=None if self._is_mosaic else self._angles() or None,
            black_dn=_level(self.black, "black"),
            white_dn=_level(self.white, "white"),
            dark=self._located(dark) if dark else None,
            bayer=self.bayer.currentData(),
            glob=self.glob.text().strip() or None,
            repeats=self.repeats.isChecked(),
            same_exposure=self.same_exposure.isChecked(),
        )

    def offer_choices(self, preview: ReadPreview, needs_axis: bool) -> None:
        for name, box in self.choices.items():
            value, values = getattr(preview.options, name), preview.choices.get(name, ())
            if name == "angle_axis" and not values and (needs_axis or value is not None):
                values = _AXES
            box.clear()
            box.addItems(values)
            box.setCurrentIndex(box.findText(str(value)))
            self._usual.setRowVisible(box, bool(values))

    def point_at(self, control: str) -> None:
        """Unfold the control of this name, and give it the focus."""
        widget: QWidget = getattr(self, control)
        if self.rare.isAncestorOf(widget):
            self.more.setChecked(True)
        widget.setFocus()

    def _angles(self) -> str:
        text = _unquoted(self.angles)
        with contextlib.suppress(OSError):  # a long list of angles is too long for a name
            if (path := self._located(text)).is_file():
                return str(path)
        return text

    def _located(self, name: str) -> Path:
        """A name counts from the images' folder, since a window has no present one."""
        with contextlib.suppress(RuntimeError):  # ~$dark.tif names no user
            return self._folder / Path(name).expanduser()
        return self._folder / name

    def _choose(self, name: ChoiceField, value: str | None) -> None:
        self._chosen |= {"scene": None, name: value}
        if name == "array":
            self._chosen["angle_axis"] = None
        self.changed.emit()

    def _follow_instrument(self, _index: int = 0, keep_scene: bool = False) -> None:
        is_mosaic = bool(INSTRUMENTS[self.instrument.currentText()]["mosaic"])
        if is_mosaic != self._is_mosaic and not keep_scene:
            self._chosen["scene"] = None
        self._is_mosaic = is_mosaic
        self._usual.setRowVisible(self._angles_row, not is_mosaic)
        self.changed.emit()

    def _ask(self, line: QLineEdit, title: str, kinds: str) -> None:
        if path := dialogs.ask_for_file(self, title, self._folder, kinds):
            line.setText(str(path))


def _line(value: object, placeholder: str, hint: str) -> QLineEdit:
    text = f"{value:.10g}" if isinstance(value, float) else str(value or "")
    return tip(QLineEdit(text, placeholderText=placeholder), hint)


def _preset_box(presets: dict[str, dict[str, Any]], options: ReadOptions, hint: str) -> QComboBox:
    current = next(text for text, values in presets.items() if options.changed(**values) == options)
    return choice_box({text: text for text in presets}, hint, current)


def _unquoted(line: QLineEdit) -> str:
    """Windows copies a path with quotes around it."""
    return line.text().strip().strip('"')


def _level(line: QLineEdit, name: str) -> float | None:
    if not (text := line.text().strip()):
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"The {name} level {text} could be two numbers.", "Leave out the comma.")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"The {name} level '{text}' is no number.", "Type its counts.") from None
