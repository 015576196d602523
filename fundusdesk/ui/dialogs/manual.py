"""The manual, offline."""

import re
from pathlib import Path

import fundusdesk_docs
from PySide6.QtCore import QSignalBlocker, QUrl
from PySide6.QtGui import QTextCursor, QTextDocument, QTextTable
from PySide6.QtWidgets import QListWidget, QTextBrowser, QWidget

from fundusdesk import __version__
from fundusdesk.ui.theme import theme
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.basics import Label, row

DOCS = Path(fundusdesk_docs.__file__).parent
_FIRST = (
    *("quick-start", "register", "camera", "screening", "viewer", "reviewing", "patients"),
    *("follow-up", "letters-and-audit", "quality", "file-names", "files", "privacy", "limits"),
    *("models", "figures", "training", "glossary"),
)
_FOR_CONTRIBUTORS = ("architecture", "benchmarks", "performance")
"""They are not in the contents, though a link still opens them."""


class _MarkdownBrowser(QTextBrowser):
    def doSetSource(self, link: QUrl | str, *_: object) -> None:
        """A link within a page has no suffix, so Qt would read the page again as HTML."""
        super().doSetSource(link, QTextDocument.ResourceType.MarkdownResource)


class ManualDialog(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Help", 1040)
        self.setMinimumHeight(660)
        pages = sorted(page for page in DOCS.glob("*.md") if page.stem not in _FOR_CONTRIBUTORS)
        self._pages = sorted(pages, key=lambda page: (*_FIRST, page.stem).index(page.stem))
        self.contents, self.text = QListWidget(), _MarkdownBrowser(openExternalLinks=True)
        self.contents.setFixedWidth(230)
        self.contents.addItems(
            [page.read_text("utf-8").partition("\n")[0].lstrip("# ") for page in self._pages]
        )
        self.text.document().setDocumentMargin(18)
        self.contents.currentRowChanged.connect(
            lambda n: self.text.setSource(QUrl.fromLocalFile(self._pages[n]))
        )
        self.text.sourceChanged.connect(self._follow)
        self.contents.setCurrentRow(0)
        self.lay_out(
            row(self.contents, self.text), beside=Label(f"FundusDesk {__version__}", "muted")
        )

    def _follow(self, link: QUrl) -> None:
        if link.fileName():
            page = DOCS / link.fileName()
            with QSignalBlocker(self.contents):
                self.contents.setCurrentRow(self._pages.index(page) if page in self._pages else -1)
        document = self.text.document()
        _space_out(document)
        # Qt gives Markdown's headings no anchors.
        for block in map(document.findBlockByNumber, range(document.blockCount())):
            anchor = re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-")
            if block.blockFormat().headingLevel() and anchor == link.fragment():
                top = document.documentLayout().blockBoundingRect(block).top()
                self.text.verticalScrollBar().setValue(round(top))


def _space_out(document: QTextDocument) -> None:
    """Qt sets Markdown solid, and no style sheet reaches it."""
    whole = QTextCursor(document)
    whole.beginEditBlock()
    for block in map(document.findBlockByNumber, range(document.blockCount())):
        cursor, style = QTextCursor(block), block.blockFormat()
        if not cursor.currentTable():
            more_code = style.nonBreakableLines() and block.next().blockFormat().nonBreakableLines()
            gap = 0 if more_code else 3 if block.textList() else 8
            style.setTopMargin(14 if style.headingLevel() and block.blockNumber() else 0)
            style.setBottomMargin(gap)
            cursor.setBlockFormat(style)
    for table in document.rootFrame().childFrames():
        if isinstance(table, QTextTable):
            look = table.format()
            look.setBorderStyle(look.BorderStyle.BorderStyle_Solid)
            look.setBorderBrush(theme.colours.of("line"))
            look.setTopMargin(6)
            look.setBottomMargin(8)
            table.setFormat(look)
    whole.endEditBlock()
