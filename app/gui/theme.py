"""The light and dark themes."""

from dataclasses import dataclass
from string import Template

from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication


@dataclass(frozen=True)
class Theme:
    window: str
    panel: str
    field: str
    canvas: str
    line: str
    text: str
    muted: str
    accent: str
    good: str
    warn: str
    bad: str
    warn_fill: str
    bad_fill: str
    link: str


THEMES = {
    "dark": Theme(
        "#16181d", "#20232a", "#2c3039", "#0e0f12", "#3a3f4b", "#e8eaee", "#9ba3b1",
        "#2f74e0", "#4cc585", "#f2b53c", "#ff7b72", "#3d3115", "#42201f", "#7db1ff",
    ),
    "light": Theme(
        "#eceef2", "#ffffff", "#f5f6f8", "#dcdfe5", "#c5cad3", "#1a1d23", "#5a6270",
        "#1f66d6", "#15804a", "#946000", "#c22b22", "#fff2d2", "#fde3e1", "#1758bd",
    ),
}  # fmt: skip
CHANNEL_COLOURS = ("#ef5350", "#43b05c", "#4a90f0")

_STYLE = Template("""
QToolTip { color: $text; background: $panel; border: 1px solid $line; padding: 4px; }
QFrame[role="card"] { background: $panel; border-radius: 8px; }
QFrame[role="card"][tone="warn"] { background: $warn_fill; }
QFrame[role="card"][tone="bad"] { background: $bad_fill; }
QFrame[role="row"] { border: 1px solid transparent; border-radius: 6px; }
QFrame[role="row"][tone="next"] { border-color: $accent; background: $field; }
QScrollArea[role="clear"], QScrollArea[role="clear"] > QWidget,
QScrollArea[role="clear"] > QWidget > QWidget { background: transparent; }
QFrame[role="page"] { background: $panel; border: none; border-radius: 8px; }
QTreeView[role="page"]::item { padding: 3px; }
QLineEdit[tone="bad"], QAbstractSpinBox[tone="bad"], QComboBox[tone="bad"], QCheckBox[tone="bad"] {
    color: $bad; }
QFrame[role="bar"] { background: $panel; border-bottom: 1px solid $line; }
QFrame[role="simulated"] { background: #f2b53c; }
QFrame[role="simulated"] QLabel { color: #241a00; }
QFrame[role="simulated"] QPushButton {
    color: #241a00; background: #ffd77f; border: 1px solid #a87a17; padding: 2px 10px; }
QFrame[role="simulated"] QPushButton:hover { background: #ffe7b0; }
QScrollBar { background: transparent; margin: 0; }
QScrollBar:vertical { width: 12px; }
QScrollBar:horizontal { height: 12px; }
QScrollBar::handle {
    background: $line; border-radius: 4px; margin: 2px; min-height: 24px; min-width: 8px; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page { background: transparent; }
QLabel[role="display"] { font-size: 26px; font-weight: 600; }
QLabel[role="title"] { font-size: 18px; font-weight: 600; }
QLabel[role="heading"] { font-weight: 600; }
QLabel[role="muted"] { color: $muted; }
QLabel[tone="good"] { color: $good; }
QLabel[tone="warn"] { color: $warn; }
QLabel[tone="bad"] { color: $bad; }
QLabel[role="mark"] { border: 1px solid $muted; border-radius: 14px; font-weight: 600; }
QLabel[role="mark"][tone="good"] { color: $panel; background: $good; border: none; }
QLabel[role="mark"][tone="next"] { color: white; background: $accent; border: none; }
QPushButton {
    background: $field; border: 1px solid $line; border-radius: 5px; padding: 5px 12px; }
QPushButton:hover, QPushButton:focus { border-color: $accent; }
QPushButton:checked, QPushButton[role="primary"] {
    background: $accent; border-color: $accent; color: white; }
QPushButton[role="primary"] { font-weight: 600; }
QPushButton[role="step"] { text-align: left; border-color: transparent; padding: 3px 12px; }
QPushButton[role="badge"] {
    color: white; background: #c22b22; border: none; font-weight: 600; padding: 4px 10px; }
QPushButton[role="badge"][tone="warn"] { color: #241a00; background: #f2b53c; }
QPushButton[large="true"] { padding: 11px 16px; }
QPushButton:disabled { color: $muted; background: transparent; border-color: $line; }
QCheckBox::indicator:unchecked {
    width: 12px; height: 12px; background: $field; border: 1px solid $muted; border-radius: 2px; }
QPushButton::menu-indicator { width: 0; }
QTabBar::tab {
    color: $muted; padding: 9px 15px; font-size: 14px; font-weight: 600;
    border-bottom: 3px solid transparent; }
QTabBar::tab:selected { color: $text; border-bottom-color: $accent; }
QProgressBar { background: $line; border: none; border-radius: 3px; max-height: 6px; }
QProgressBar::chunk { background: $accent; border-radius: 3px; }
QListView[role="sheet"] { background: transparent; border: none; }
QSplitter::handle { background: transparent; }
""")

_current = [THEMES["dark"]]


def theme() -> Theme:
    return _current[0]


def font_of_size(font: QFont, size_px: int) -> QFont:
    font.setPixelSize(size_px)
    return font


def apply_base_style() -> None:
    """Best before any widget is made, since some would keep the system's font."""
    QApplication.setStyle("Fusion")
    QApplication.setFont(font_of_size(QApplication.font(), 13))


def apply_theme(name: str) -> None:
    """Widgets that paint themselves follow by reading `theme()` on a palette change."""
    chosen = _current[0] = THEMES[name]
    role, palette = QPalette.ColorRole, QPalette(QColor(chosen.field), QColor(chosen.window))
    for colour, roles in {
        chosen.text: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        chosen.field: (role.Base, role.Button),
        chosen.panel: (role.AlternateBase, role.ToolTipBase),
        chosen.muted: (role.PlaceholderText,),
        chosen.accent: (role.Highlight, role.Accent),
        chosen.link: (role.Link,),
        "white": (role.HighlightedText,),
    }.items():
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(chosen.muted))
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if not application.styleSheet():
        apply_base_style()
    application.setPalette(palette)
    application.setStyleSheet(_STYLE.substitute(vars(chosen)))
