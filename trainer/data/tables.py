"""Read a table of labels."""

from pathlib import Path

from fundusdesk.errors import UserError
from fundusdesk.tables import Table, read_rows, under_header

type LabelTable = Table[str]


def read_label_table(path: Path) -> LabelTable:
    rows = read_rows(path)
    if all(sum(map(bool, row)) < 2 for row in rows.values()):
        raise UserError(f"{path} needs a column of file names and a column of labels.")
    return under_header(rows, path).as_text()
