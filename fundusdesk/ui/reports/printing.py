"""Ask for a printer, and what each choice of letters is called."""

from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import QWidget

from fundusdesk.reports.letter_choice import Letters

LETTER_NAMES = {
    Letters.BOTH: "Both letters",
    Letters.PATIENT: "The patient's letter",
    Letters.GP: "The GP's letter",
}


def choose_printer(parent: QWidget) -> QPrinter | None:
    printer = QPrinter(QPrinter.PrinterMode.HighResolution)
    return printer if QPrintDialog(printer, parent).exec() else None
