"""One page of the manual, as Qt renders its Markdown."""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import product

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QImage,
    QResizeEvent,
    QTextBlock,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import QTextBrowser, QTextEdit

from ..theme import font_of_size, theme
from .pages import FOLDER, anchors_of

MARGIN_PX = 20
TEXT_PX = 14
_FEATURES = QTextDocument.MarkdownFeature
_MARKDOWN = _FEATURES.MarkdownDialectGitHub | _FEATURES.MarkdownNoHTML


class MarkdownView(QTextBrowser):
    """It follows no link by itself, and so never reaches for a network."""

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setProperty("role", "page")
        self.setFont(font_of_size(self.font(), TEXT_PX))
        self.headings: dict[str, int] = {}
        """The place in the text of each heading, by its anchor."""
        self._pictures: list[tuple[QTextCursor, QImage]] = []

    def show_markdown(self, markdown: str, pages: Container[str]) -> None:
        """Links to anything but `pages` become plain text."""
        self.setExtraSelections([])
        self._pictures = []
        earlier, document = self.document(), QTextDocument(self, undoRedoEnabled=False)
        is_ours = earlier.parent() is self
        document.setDefaultFont(self.font())
        document.setMarkdown(markdown, _MARKDOWN)
        document.setDocumentMargin(MARGIN_PX)
        headings = [block for block in _blocks(document) if block.blockFormat().headingLevel()]
        anchors = anchors_of(block.text() for block in headings)
        self.headings = {
            anchor: block.position() for anchor, block in zip(anchors, headings, strict=True)
        }
        for block in _blocks(document):
            _style_block(block)
            for span, style in _spans(block):
                self._style_span(span, style, pages)
        for frame in document.rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                _style_table(frame)
        self._fit_pictures()
        self.setDocument(document)
        if is_ours:
            earlier.deleteLater()

    def scroll_to(self, position: int) -> None:
        """Bring the paragraph at this place in the text to the top."""
        layout = self.document().documentLayout()
        layout.documentSize()  # finishes the layout, which Qt would do bit by bit
        top_px = layout.blockBoundingRect(self.document().findBlock(position)).top()
        self.verticalScrollBar().setValue(round(top_px) - MARGIN_PX if position else 0)

    def mark(self, words: Sequence[str], start: int) -> None:
        """Highlight words, and make sure that the first one after `start` is in sight."""
        marks, document = [], self.document()
        for word in words:
            found = document.find(word)
            while not found.isNull():
                mark = QTextEdit.ExtraSelection()
                mark.cursor = found
                mark.format.setBackground(QColor("#ffd77f"))
                mark.format.setForeground(QColor("#241a00"))
                marks.append(mark)
                found = document.find(word, found)
        self.setExtraSelections(marks)
        if later := [one.cursor.position() for one in marks if one.cursor.position() > start]:
            first = QTextCursor(document)
            first.setPosition(min(later))
            self.setTextCursor(first)

    def resizeEvent(self, event: QResizeEvent, /) -> None:
        if event.size().width() != event.oldSize().width():
            self._fit_pictures()
        super().resizeEvent(event)

    def _style_span(self, span: QTextCursor, style: QTextCharFormat, pages: Container[str]) -> None:
        is_code = span.blockFormat().hasProperty(QTextFormat.Property.BlockCodeFence)
        if style.isImageFormat():
            self._pictures.append((span, QImage(FOLDER / style.toImageFormat().name())))
        elif style.isAnchor():
            page = re.sub("#.*", "", style.anchorHref())
            if page and page not in pages:
                style.setAnchor(False)
                style.setAnchorHref("")
                style.clearForeground()
            else:
                style.setForeground(QColor(theme().link))
            span.setCharFormat(style)
        elif is_code or (style.fontFixedPitch() and not span.blockFormat().headingLevel()):
            style.clearProperty(QTextFormat.Property.FontPointSize)
            style.setProperty(QTextFormat.Property.FontPixelSize, 12 if is_code else TEXT_PX - 1)
            span.setCharFormat(style)

    def _fit_pictures(self) -> None:
        """Qt would draw each at its full size, or shrink it without smoothing."""
        ratio = self.devicePixelRatioF()
        for span, image in self._pictures:
            indent_px = span.blockFormat().indent() + bool(span.currentList())
            room_px = self.viewport().width() - 2 * MARGIN_PX - 40 * indent_px - 4
            width_px = max(min(image.width(), room_px), 1)
            smooth = Qt.TransformationMode.SmoothTransformation
            fitted = image.scaledToWidth(round(width_px * ratio), smooth)
            style = span.charFormat().toImageFormat()
            style.setWidth(width_px)
            style.setHeight(fitted.height() / ratio)
            kind = QTextDocument.ResourceType.ImageResource
            span.document().addResource(kind, QUrl(style.name()), fitted)
            span.setCharFormat(style)


def _blocks(document: QTextDocument) -> Iterator[QTextBlock]:
    return map(document.findBlockByNumber, range(document.blockCount()))


def _spans(block: QTextBlock) -> list[tuple[QTextCursor, QTextCharFormat]]:
    """Each run of one format, selected."""
    spans = []
    for run in block.textFormats():
        span = QTextCursor(block)
        span.setPosition(block.position() + run.start)
        span.setPosition(span.position() + run.length, QTextCursor.MoveMode.KeepAnchor)
        spans.append((span, QTextCharFormat(run.format)))
    return spans


def _style_block(block: QTextBlock) -> None:
    cursor, style = QTextCursor(block), block.blockFormat()
    if style.hasProperty(QTextFormat.Property.BlockCodeFence):
        style.setBackground(QColor(theme().field))
        style.setNonBreakableLines(False)
    elif style.headingLevel():
        style.setTopMargin(22)
        style.setBottomMargin(8)
    elif not cursor.currentTable():
        style.setTopMargin(4 if block.textList() else 9)
        style.setBottomMargin(4 if block.textList() else 9)
        style.setLineHeight(3, QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value)
    cursor.setBlockFormat(style)


def _style_table(table: QTextTable) -> None:
    style = table.format()
    style.setBorderCollapse(True)
    style.setBorder(0)
    style.setCellSpacing(0)
    style.setCellPadding(6)
    style.setTopMargin(6)
    style.setBottomMargin(6)
    table.setFormat(style)
    for place in product(range(table.rows()), range(table.columns())):
        cell = table.cellAt(*place)
        rule = cell.format().toTableCellFormat()
        rule.setBottomBorder(1)
        rule.setBottomBorderBrush(QColor(theme().line))
        rule.setBottomBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        cell.setFormat(rule)
