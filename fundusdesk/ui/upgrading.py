"""Show that the records are being upgraded, before there is a window."""

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtWidgets import QApplication, QProgressDialog

from fundusdesk.progress import Progress
from fundusdesk.storage.version_2 import Report


@contextmanager
def upgrade_shown() -> Iterator[Report]:
    """Nothing appears unless there is an upgrade to report."""
    dialog = QProgressDialog(autoClose=False, autoReset=False)
    dialog.setMinimumWidth(420)
    dialog.setWindowTitle("FundusDesk")
    dialog.setCancelButton(None)
    dialog.reset()  # or it would show itself after a while

    def report(progress: Progress) -> None:
        dialog.setLabelText(f"Upgrading the records. This happens once.\n\n{progress}")
        dialog.setRange(0, progress.total)
        dialog.setValue(progress.done)
        dialog.show()
        QApplication.processEvents()

    try:
        yield report
    finally:
        dialog.hide()
        dialog.deleteLater()
