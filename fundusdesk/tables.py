"""Write a table as CSV or xlsx, whole or not at all, with text that stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from fundusdesk.errors import UserError
from fundusdesk.saving import atomic_path

Cell = str | int | float | Path | None

_EXCEL_ROWS = 1_048_576
# Where Excel's list separator is a semicolon, a cell starts after one as well.
_FORMULA = re.compile(r"(^|[;\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """The suffix picks the format."""
    write = _write_xlsx if path.suffix.lower() == ".xlsx" else _write_csv
    with atomic_path(path) as scratch:
        write(scratch, header, rows)


def printable(text: str | Path) -> str:
    """A file name whose bytes are not Unicode still has to be shown and saved."""
    return str(text).encode(errors="backslashreplace").decode()


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the BOM
        plain, quoted = csv.writer(file), csv.writer(file, quoting=csv.QUOTE_ALL)
        plain.writerow(map(_csv_text, header))
        for row in rows:
            cells = [_csv_text(cell) for cell in row]
            (quoted if ";" in cells[0] else plain).writerow(cells)


def _csv_text(cell: Cell) -> str:
    match cell:
        case None:
            return ""
        case float():
            return f"{cell:.4f}"
        case str():
            return _FORMULA.sub(r"\1'", printable(cell))
    return printable(str(cell))  # a path is absolute, and must stay as it is to open


def _write_xlsx(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    import xlsxwriter

    workbook = io.BytesIO()
    with xlsxwriter.Workbook(workbook, {"constant_memory": True}) as book:
        sheet = book.add_worksheet("FundusDesk")
        text, decimals = (
            book.add_format({"num_format": "@"}),
            book.add_format({"num_format": "0.000"}),
        )
        bold = book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(header):
            sheet.set_column(
                column, column, 50 if name in ("file", "reason") else max(12, len(name) + 2)
            )
            sheet.write_string(0, column, name, bold)
        for number, row in enumerate(rows, 1):
            if number == _EXCEL_ROWS:
                raise UserError("There are more rows than an Excel sheet holds. Export as CSV.")
            for column, cell in enumerate(row):
                if isinstance(cell, int | float):
                    sheet.write_number(
                        number, column, cell, decimals if isinstance(cell, float) else None
                    )
                elif cell:
                    sheet.write_string(number, column, printable(cell), text)
    path.write_bytes(workbook.getvalue())
