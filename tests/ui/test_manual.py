import re

from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtWidgets import QWidget

from fundusdesk.cli import app
from fundusdesk.ui.dialogs.manual import DOCS, ManualDialog


def test_help_opens_on_the_quick_start_and_lists_no_page_for_contributors(qtbot):
    qtbot.addWidget(parent := QWidget())
    manual = ManualDialog(parent)
    titles = [manual.contents.item(n).text() for n in range(manual.contents.count())]
    assert manual.text.toPlainText().startswith("Quick start")
    assert (titles[0], "Architecture" in titles) == ("Quick start", False)


def test_every_command_is_in_the_manual():
    listed = re.findall(r"^\| `([\w-]+)", (DOCS / "command-line.md").read_text("utf-8"), re.M)
    assert {command.name for command in app.registered_commands} - set(listed) == {"open"}


def test_every_link_opens_its_page_at_its_section(qtbot):
    qtbot.addWidget(parent := QWidget())
    manual = ManualDialog(parent)
    manual.show()
    pages = {page.name: page.read_text("utf-8") for page in DOCS.glob("*.md")}
    links = [
        (name, QUrl(link)) for name in pages for link in re.findall(r"\]\((\S+?)\)", pages[name])
    ]
    links = [(name, link) for name, link in links if link.isRelative()]
    assert any(link.fragment() for _, link in links)
    for name, link in links:
        manual.text.setSource(QUrl.fromLocalFile(DOCS / name))
        manual.text.setSource(link)
        title = manual.text.document().firstBlock().text()
        assert pages[link.fileName() or name].startswith(f"# {title}\n")
        listed = manual.contents.findItems(title, Qt.MatchFlag.MatchExactly)
        assert manual.contents.selectedItems() == listed
        if link.fragment():
            first, last = (
                manual.text.cursorForPosition(QPoint(0, y)).blockNumber()
                for y in (0, manual.text.viewport().height() - 1)
            )
            shown = map(manual.text.document().findBlockByNumber, range(first, last + 1))
            assert link.fragment().replace("-", " ") in [block.text().lower() for block in shown]
