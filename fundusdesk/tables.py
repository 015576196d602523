"""Read a CSV or Excel table as people save it, and write one whose text stays text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from fundusdesk.code_page import windows_code_page
from fundusdesk.errors import UserError, explain
from fundusdesk.saving import atomic_path, save_bytes

Cell = str | int | float | Path | None
Sheet = tuple[Sequence[str], Iterable[Sequence[Cell]]]
"""A header and its rows."""

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *_WORKBOOKS)
MAX_TABLE_BYTES = 200_000_000
DELIMITERS = ",;\t|"

_LOOK_AT = 60  # rows in which the delimiter and the header are looked for
_EXCEL_ROWS = 1_048_576
# Where Excel's list separator is a semicolon, a cell starts after one as well.
_FORMULA = re.compile(r"(^|[;\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")


@dataclass(frozen=True)
class Table[Value]:
    header: list[str]
    rows: dict[int, dict[str, Value]]
    """By the row number that a spreadsheet shows."""

    def column(self, name: str) -> list[Value]:
        return [row[name] for row in self.rows.values()]

    def as_text(self) -> "Table[str]":
        rows = {n: {name: str(cell) for name, cell in row.items()} for n, row in self.rows.items()}
        return Table(self.header, rows)


def read_table(path: Path) -> Table[str | date]:
    return under_header(read_rows(path), path)


def read_rows(path: Path, delimiters: str = DELIMITERS) -> dict[int, list[str | date]]:
    """Each row that is not empty, by its number. Cells are trimmed text, or Excel's dates."""
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise UserError(
                f"{path} is over the limit of {MAX_TABLE_BYTES // 10**6} MB for a table."
            )
        workbook = path.suffix.lower() in _WORKBOOKS
        cells = _workbook_cells(path) if workbook else _text_cells(path, delimiters)
    except (OSError, csv.Error) as error:
        raise _unreadable(path, error) from error
    rows = ([_value(cell) for cell in row] for row in cells)
    return {number: row for number, row in enumerate(rows, 1) if any(row)}


def under_header(rows: dict[int, list[str | date]], path: Path) -> Table[str | date]:
    """The header is the first row that is about as full as the rest; titles are sparser."""
    filled = {number: sum(map(bool, rows[number])) for number in list(rows)[:_LOOK_AT]}
    if not filled:
        raise UserError(f"{path} is empty.")
    usual = max(min(2, max(filled.values())), sorted(filled.values())[len(filled) // 2])
    first = next(number for number, count in filled.items() if count >= usual)
    names = rows[first]
    body = {number: row for number, row in rows.items() if number > first and row != names}
    columns = {}
    for index, name in enumerate(map(str, names)):
        if name in columns:
            raise UserError(f"{path} has two columns named {name!r}. Rename one.")
        if name:
            columns[name] = index
    for number, row in body.items():
        if any(row[len(names) :]):
            raise UserError(f"Row {number} of {path} has more cells than the header has names.")
        row += [""] * (len(names) - len(row))
    named = {n: {name: row[index] for name, index in columns.items()} for n, row in body.items()}
    return Table(list(columns), named)


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Whole or not at all. The suffix picks the format."""
    write = _write_xlsx if path.suffix.lower() == ".xlsx" else _write_csv
    with atomic_path(path) as scratch:
        write(scratch, header, rows)


def write_workbook(path: Path, sheets: Mapping[str, Sheet]) -> None:
    """Several tables, by their titles. Whole or not at all."""
    save_bytes(path, _workbook(sheets))


def printable(text: str | Path) -> str:
    """A file name whose bytes are not Unicode still has to be shown and saved."""
    return str(text).encode(errors="backslashreplace").decode()


def _unreadable(path: Path, error: Exception) -> UserError:
    return UserError(f"Could not read the table {path}: {explain(error)}.")


def _value(cell: object) -> str | date:
    match cell:
        case datetime():
            return cell.date()
        case date():
            return cell
        case float() if cell.is_integer():
            return str(int(cell))
    return str(cell).replace("\xa0", " ").replace("\0", "").strip()  # as exports pad their cells


def _workbook_cells(path: Path) -> Sequence[Sequence[object]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
                for name in book.sheet_names
            ]
    except CalamineError as error:
        raise _unreadable(path, error) from error
    return max(sheets, key=len)


def _text_cells(path: Path, delimiters: str) -> list[list[str]]:
    lines = io.StringIO(_decoded(path).lstrip("\ufeff"), newline="").readlines()

    def cells(delimiter: str, lines: list[str]) -> list[list[str]]:
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))

    def agreement(delimiter: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in cells(delimiter, lines[:_LOOK_AT]) if len(row) > 1)
        return max(((rows, width) for width, rows in widths.items()), default=(0, 0))

    return cells(max(delimiters, key=agreement), lines)


def _decoded(path: Path) -> str:
    from charset_normalizer import from_bytes

    page = windows_code_page()
    # Only what a spreadsheet on this PC writes: a short table fits dozens of other encodings.
    # Names are less regular than the prose that the default threshold is meant for.
    readings = from_bytes(path.read_bytes(), threshold=0.5, cp_isolation=["utf_8", "utf_16", page])
    if not readings:
        raise UserError(
            f"{path} is not text in UTF-8, UTF-16 or this PC's code page ({page}). "
            "Save it as CSV UTF-8, or as an Excel workbook."
        )
    return str(min(readings, key=lambda reading: not reading.encoding.startswith("utf")))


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
    path.write_bytes(_workbook({"FundusDesk": (header, rows)}))


def _workbook(sheets: Mapping[str, Sheet]) -> bytes:
    import xlsxwriter

    workbook = io.BytesIO()
    with xlsxwriter.Workbook(workbook, {"constant_memory": True}) as book:
        text, decimals = (
            book.add_format({"num_format": "@"}),
            book.add_format({"num_format": "0.000"}),
        )
        bold = book.add_format({"bold": True})
        for title, (header, rows) in sheets.items():
            sheet = book.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            for column, name in enumerate(header):
                width = 50 if name in ("file", "reason", "figure") else max(12, len(name) + 2)
                sheet.set_column(column, column, width)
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
    return workbook.getvalue()
