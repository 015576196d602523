"""Read a table of labels, with or without a header."""

from collections import Counter
from collections.abc import Callable
from datetime import date
from itertools import islice, zip_longest
from pathlib import Path

from fundusdesk.errors import UserError
from fundusdesk.tables import DELIMITERS, Table, read_rows, under_header

type Row = dict[str, str]
type LabelTable = Table[str]
type Cells = dict[int, list[str | date]]

UNNAMED = "column "
"""With a number, the name of a column in a table that has no header."""

_LOOK_AT = 50
_SIGNS = {"+": "positive", "-": "negative", "−": "negative", "–": "negative"}


def read_cells(path: Path) -> Cells:
    for delimiters in (DELIMITERS, " "):  # research sets often part their cells by a space
        cells = read_rows(path, delimiters)
        if any(sum(map(bool, row)) > 1 for row in cells.values()):
            return cells
    raise UserError(f"{path} needs a column of file names and a column of labels.")


def label_table(cells: Cells, path: Path, names_a_file: Callable[[str], bool]) -> LabelTable:
    """A table has no header if its column of file names starts with a file's name."""
    wide = (number for number, row in cells.items() if sum(map(bool, row)) > 1)
    first, *next_few = islice(wide, _LOOK_AT)
    files = Counter(
        place
        for number in (first, *next_few)
        for place, cell in enumerate(cells[number])
        if cell and names_a_file(str(cell))
    )
    column = max(files, key=lambda place: (files[place], -place), default=0)
    if column < len(cells[first]) and names_a_file(str(cells[first][column])):
        width = max(map(len, cells.values()))
        header = [f"{UNNAMED}{place}" for place in range(1, width + 1)]
        rows = {
            number: dict(zip_longest(header, row, fillvalue=""))
            for number, row in cells.items()
            if number >= first
        }
        table = Table(header, rows).as_text()
    else:
        table = under_header(cells, path).as_text()
    for name in table.header:  # a dash usually means unknown, but not beside a plus
        if "+" in table.column(name):
            for row in table.rows.values():
                row[name] = _SIGNS.get(row[name], row[name])
    return table
