"""Read a CSV or Excel table as people save it."""

import csv
import io
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from fundusdesk.errors import UserError, explain

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *_WORKBOOKS)
MAX_TABLE_BYTES = 200_000_000

_LOOK_AT = 60  # rows in which the delimiter and the header are looked for


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: dict[int, dict[str, str]]
    """By the row number that a spreadsheet shows."""

    def column(self, name: str) -> list[str]:
        return [row[name] for row in self.rows.values()]


def read_table(path: Path) -> Table:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise UserError(
                f"{path} is over the limit of {MAX_TABLE_BYTES // 10**6} MB for a table."
            )
        cells = _workbook_cells(path) if path.suffix.lower() in _WORKBOOKS else _text_cells(path)
    except (OSError, CalamineError, csv.Error) as error:
        raise UserError(f"Could not read the table {path}: {explain(error)}.") from error
    stripped = ([cell.strip() for cell in row] for row in cells)
    return _under_header({number: row for number, row in enumerate(stripped, 1) if any(row)}, path)


def _workbook_cells(path: Path) -> list[list[str]]:
    with CalamineWorkbook.from_path(path) as book:
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            for name in book.sheet_names
        ]
    longest = max(sheets, key=len)
    return [[str(cell).removesuffix(".0") for cell in row] for row in longest]


def _text_cells(path: Path) -> list[list[str]]:
    text = from_bytes(path.read_bytes()).best()
    if text is None:
        raise UserError(f"{path} is not a text table. Save it as CSV or as an Excel workbook.")
    lines = io.StringIO(str(text).lstrip("\ufeff"), newline="").readlines()

    def cells(delimiter: str, lines: list[str]) -> list[list[str]]:
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))

    def agreement(delimiter: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in cells(delimiter, lines[:_LOOK_AT]) if len(row) > 1)
        return max(((rows, width) for width, rows in widths.items()), default=(0, 0))

    return cells(max(",;\t|", key=agreement), lines)


def _under_header(rows: dict[int, list[str]], path: Path) -> Table:
    """The header is the first row that is about as full as the rest; titles are sparser."""
    filled = {number: sum(map(bool, rows[number])) for number in list(rows)[:_LOOK_AT]}
    if max(filled.values(), default=0) < 2:
        raise UserError(f"{path} needs a column of file names and a column of labels.")
    usual = max(2, sorted(filled.values())[len(filled) // 2])
    first = next(number for number, count in filled.items() if count >= usual)
    names = rows[first]
    body = {number: row for number, row in rows.items() if number > first and row != names}
    columns = {}
    for index, name in enumerate(names):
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
