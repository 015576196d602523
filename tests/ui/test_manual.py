import re

from PySide6.QtCore import QPoint, QUrl
from PySide6.QtWidgets import QWidget

from fundusdesk.ui.dialogs.manual import DOCS, ManualDialog


def test_every_link_opens_its_page_at_its_section(qtbot):
    qtbot.addWidget(parent := QWidget())
    manual = ManualDialog(parent)
    manual.show()
    pages = {page.name: page.read_text("utf-8") for page in DOCS.glob("*.md")}
    links = [
        (name, QUrl(link)) for name in pages for link in re.findall(r"\]\((\S+?)\)", pages[name])
    ]
    assert any(link.fragment() for _, link in links)
    for name, link in links:
        manual.text.setSource(QUrl.fromLocalFile(DOCS / name))
        manual.text.setSource(link)
        title = manual.contents.currentItem().text()
        assert pages[link.fileName() or name].startswith(f"# {title}\n")
        if link.fragment():
            first, last = (
                manual.text.cursorForPosition(QPoint(0, y)).blockNumber()
                for y in (0, manual.text.viewport().height() - 1)
            )
            shown = map(manual.text.document().findBlockByNumber, range(first, last + 1))
            assert link.fragment().replace("-", " ") in [block.text().lower() for block in shown]
