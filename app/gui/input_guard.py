"""Keeps a key, a click or the wheel from reaching a control that it was not meant for."""

import time
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QInputEvent, QKeyEvent, QMouseEvent, QWindow
from PySide6.QtWidgets import (
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QSlider,
    QTabBar,
    QWidget,
)

REPEAT_MS = 500
"""A second press this soon is taken for a slip, unless the system's double click is slower."""
REPEAT_REACH_PX = 12
TYPING_PAUSE_S = 2.0
AT_WORK_S = 3.0
_TURNED_BY_WHEEL = (QAbstractSpinBox, QComboBox, QSlider, QTabBar)
_CONFIRMING = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape, Qt.Key.Key_F5)
_LEAVING = (*_CONFIRMING, Qt.Key.Key_Tab, Qt.Key.Key_Backtab)


def takes_text(widget: QWidget | None) -> bool:
    if isinstance(widget, QComboBox):
        return widget.isEditable()
    return isinstance(widget, QLineEdit | QPlainTextEdit | QAbstractSpinBox)


@dataclass(frozen=True)
class _Press:
    what: int | QPointF
    """A key, or a place on the screen."""
    target: QWidget | None
    stamp_ms: int
    handled_s: float

    def is_just_before(self, event: QInputEvent) -> bool:
        """Whether `event` follows at once. A press that queued behind a busy window does too."""
        waited_ms = 1000 * (time.monotonic() - self.handled_s)
        gap_ms = min(abs(event.timestamp() - self.stamp_ms), waited_ms)
        return gap_ms < max(REPEAT_MS, QApplication.doubleClickInterval())


class InputGuard(QObject):
    """Filters the whole application's input, so that no page or dialog has to.

    Screens change under the operator's hands. The second half of a double click, a key pressed
    twice or held, and the rest of a sentence whose field has gone would all act on the new one.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._last: _Press | None = None
        self._typing_until_s = 0.0
        self._drops_key = self._drops_click = False
        self._filters = {
            QEvent.Type.ShortcutOverride: self._filter_shortcut,
            QEvent.Type.KeyPress: lambda watched, _: (
                isinstance(watched, QWindow) and self._drops_key
            ),
            QEvent.Type.MouseButtonPress: self._filter_click,
            QEvent.Type.MouseButtonDblClick: self._filter_double_click,
            QEvent.Type.Wheel: _filter_wheel,
            QEvent.Type.Polish: lambda watched, _: _refuse_focus_by_wheel(watched),
        }
        for kind in _TURNED_BY_WHEEL:  # those that are polished already
            for control in parent.findChildren(kind):
                _refuse_focus_by_wheel(control)
        application = QApplication.instance()
        assert application
        application.installEventFilter(self)

    @property
    def operator_is_at_work(self) -> bool:
        """Whether another page must not be put in front: in a field, a dialog or a menu."""
        return bool(
            takes_text(QApplication.focusWidget())
            or QApplication.activeModalWidget()
            or QApplication.activePopupWidget()
            or (self._last and time.monotonic() < self._last.handled_s + AT_WORK_S)
        )

    def eventFilter(self, watched: QObject, event: QEvent, /) -> bool:
        handler: Any = self._filters.get(event.type())
        return handler is not None and handler(watched, event)

    def _filter_shortcut(self, watched: QObject, event: QKeyEvent) -> bool:
        """Qt asks the window this once for each key, before it looks for a shortcut."""
        if not isinstance(watched, QWindow):
            return False
        self._drops_key = self._is_stray(event)
        if self._drops_key:
            event.accept()
        return self._drops_key

    def _is_stray(self, event: QKeyEvent) -> bool:
        focus, last, now_s = QApplication.focusWidget(), self._last, time.monotonic()
        key, text = event.key(), event.text()
        is_chord = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        is_text = bool(text) and text.isprintable() and not is_chord
        is_held = bool(last and last.what == key and event.isAutoRepeat())
        is_again = is_held or bool(last and last.what == key and last.is_just_before(event))
        target = last.target if last and is_held else focus
        self._last = _Press(key, target, event.timestamp(), now_s)
        if key in _LEAVING or is_chord:
            self._typing_until_s = 0.0
        if target is not focus and (is_text or key in _CONFIRMING):
            return True
        if takes_text(focus):
            if is_text or key == Qt.Key.Key_Backspace:
                self._typing_until_s = now_s + TYPING_PAUSE_S
            return is_again and key in (Qt.Key.Key_Escape, Qt.Key.Key_F5)
        if is_text and now_s < self._typing_until_s:
            self._typing_until_s = now_s + TYPING_PAUSE_S
            return True
        searches_list = is_text and isinstance(focus, QAbstractItemView)
        return is_again and (is_text or key in _CONFIRMING) and not searches_list

    def _filter_click(self, watched: QObject, event: QMouseEvent) -> bool:
        if not isinstance(watched, QWindow):
            return False
        last, place = self._last, event.globalPosition()
        top = QWidget.find(watched.winId())
        target = top.childAt(event.position().toPoint()) if top else None
        self._drops_click = bool(
            last
            and isinstance(last.what, QPointF)
            and (place - last.what).manhattanLength() <= REPEAT_REACH_PX
            and last.is_just_before(event)
            and (target is not last.target or isinstance(target, QPushButton))
            and not QApplication.activePopupWidget()
        )
        if last and self._drops_click:
            target = last.target
        self._last = _Press(place, target, event.timestamp(), time.monotonic())
        self._typing_until_s = 0.0
        return self._drops_click

    def _filter_double_click(self, watched: QObject, _: QMouseEvent) -> bool:
        if isinstance(watched, QWindow):
            return self._drops_click
        return isinstance(watched, QPushButton)


def _filter_wheel(watched: QObject, event: QEvent) -> bool:
    if not isinstance(watched, _TURNED_BY_WHEEL) or watched.hasFocus():
        return False
    event.ignore()  # so that the panel around it scrolls
    return True


def _refuse_focus_by_wheel(watched: QObject) -> bool:
    if isinstance(watched, _TURNED_BY_WHEEL) and watched.focusPolicy() == Qt.FocusPolicy.WheelFocus:
        watched.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    return False
