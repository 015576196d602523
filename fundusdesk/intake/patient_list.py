"""Read a clinic's list of patients. A row that cannot be read for certain is left out, and told."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from pathlib import Path

from fundusdesk.clinic.dates import Order
from fundusdesk.clinic.eye_notes import is_acuity
from fundusdesk.clinic.patients import MAX_NAME, Contacts, Person, is_stand_in
from fundusdesk.clinic.register import MAX_CONTACT, Entry, ListRow, without_repeats
from fundusdesk.clinic.spelling import folded, words_of
from fundusdesk.errors import UserError
from fundusdesk.intake.list_columns import ROLES, Columns, propose_columns
from fundusdesk.intake.list_dates import BirthDates, read_birth_dates
from fundusdesk.tables import read_rows, under_header

MAX_ROWS = 500_000

_TITLE_ROWS = 60
_MOST_COLUMNS = 500
_SEXES = {
    **dict.fromkeys(["f", "female", "woman", "w", "weiblich", "femme", "feminin", "mujer"], "F"),
    **dict.fromkeys(["femenino", "feminino", "femmina", "vrouw"], "F"),
    **dict.fromkeys(["m", "male", "man", "mannlich", "h", "homme", "hombre", "masculin"], "M"),
    **dict.fromkeys(["masculino", "maschio"], "M"),
    **dict.fromkeys(["o", "other", "x", "d", "divers", "non-binary"], "O"),
    **dict.fromkeys(["", "u", "unknown", "not known"], ""),
}
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f\u200b\ufeff]+")
_NOTHING = re.compile(r"[-–—?.]+|#?n/a|NA|nan|null|none|unknown", re.IGNORECASE)
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'(.*)|(\d+)[.,]0+""")
_ROUNDED = re.compile(r"\d[.,]\d+e\+?\d+|\de\+\d+", re.IGNORECASE)
_HONORIFIC = re.compile(r"^(?:Mrs?|Ms|Miss|Mx)\.? (?=\S+ \S)")


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: dict[int, list[str | date]]
    """By the row number that a spreadsheet shows."""

    def place_of(self, heading: str) -> int:
        names = [name.casefold() for name in self.header]
        if heading.casefold() not in names:
            raise UserError(f"There is no column {heading!r}. Columns: {', '.join(self.header)}.")
        return names.index(heading.casefold())


@dataclass(frozen=True)
class PatientList:
    rows: list[ListRow]
    remarks: list[str] = field(default_factory=list)
    needs_order: bool = False


def read_sheet(path: Path) -> Sheet:
    """The header is the row that names the most that a list may hold."""
    rows = read_rows(path)
    if len(rows) > MAX_ROWS or any(len(row) > _MOST_COLUMNS for row in rows.values()):
        raise UserError(f"A list can have {MAX_ROWS:,} rows and {_MOST_COLUMNS} columns at most.")
    named = {n: len(propose_columns(list(map(str, rows[n])))) for n in islice(rows, _TITLE_ROWS)}
    first = max(named, key=lambda number: named[number], default=0)
    if named.get(first, 0) < 2:
        table = under_header(rows, path)
        return Sheet(table.header, {n: list(row.values()) for n, row in table.rows.items()})
    body = {n: row for n, row in rows.items() if n > first and row != rows[first]}
    return Sheet(list(map(str, rows[first])), body)


def read_patients(sheet: Sheet, columns: Columns, order: Order | None, today: date) -> PatientList:
    if "id" not in columns:
        raise UserError(f"It is not clear which column is the patient's id: {_listed(sheet)}.")
    if not {"name", "given", "birth_date"} & set(columns):
        raise UserError(f"It is not clear which column is the patient's name: {_listed(sheet)}.")
    cells = {
        number: {role: _cell(row, columns.get(role), role) for role in ROLES}
        for number, row in sheet.rows.items()
    }
    heading = sheet.header[columns["birth_date"]] if "birth_date" in columns else ""
    born = read_birth_dates({n: c["birth_date"] for n, c in cells.items()}, heading, order, today)
    letters = {folded(str(row["sex"])) for row in cells.values()}
    sexes = _SEXES | ({"m": "F"} if "h" in letters and "f" not in letters else {})  # hombre, mujer
    rows = []
    for number, row in cells.items():
        read = _row(number, row, born, sexes)
        if any(sheet.rows[number][len(sheet.header) :]):
            read = read.left_out("It has more cells than the header, so they may have slipped.")
        rows.append(read)
    return PatientList(without_repeats(rows), list(dict.fromkeys(born.remarks)), born.needs_order)


def _listed(sheet: Sheet) -> str:
    return ", ".join(filter(None, sheet.header))[:300]


def _cell(row: list[str | date], place: int | None, role: str) -> str | date:
    cell = row[place] if place is not None and place < len(row) else ""
    if not cell or isinstance(cell, date):
        return cell
    text = _BLANKS.sub(
        " ", cell.replace("\n", ", ") if role in ("gp", "practice") else cell
    ).strip()
    if role in ("id", "phone", "birth_date") and (kept := _KEPT_AS_TEXT.fullmatch(text)):
        text = "".join(filter(None, kept.groups()))
    return "" if role not in ("name", "given") and _NOTHING.fullmatch(text) else text


def _row(
    number: int, cells: Mapping[str, str | date], born: BirthDates, sexes: Mapping[str, str]
) -> ListRow:
    text, remarks = {role: str(cell) for role, cell in cells.items()}, []
    for role in ("acuity_right", "acuity_left"):
        if text[role] and not is_acuity(text[role]):
            cause = " Excel makes dates of 6/9 and the like." * isinstance(cells[role], date)
            remarks.append(f"{ROLES[role]} “{text[role][:30]}” is left blank.{cause}")
            text[role] = ""
    if (sex := sexes.get(folded(text["sex"]))) is None:
        remarks.append(f"Sex “{text['sex'][:30]}” is left blank.")
    whole = set(words_of(text["given"])) < set(words_of(text["name"]))
    name = text["name"] if whole else f"{text['given']} {text['name']}".strip()
    person = Person(text["id"], _HONORIFIC.sub("", name), born.days.get(number, ""), sex or "")
    contacts = Contacts(", ".join(filter(None, [text["gp"], text["practice"]])), text["phone"])
    entry = Entry(person, contacts, (text["acuity_right"], text["acuity_left"]))
    row = ListRow(number, entry, remark=" ".join(remarks))
    fault = _fault(entry, isinstance(cells["id"], date), born.doubts.get(number, ""))
    return row.left_out(fault) if fault else row


def _fault(entry: Entry, dated_id: bool, doubt: str) -> str:
    person, contacts = entry.person, entry.contacts
    if is_stand_in(person.id):
        return "It has no id."
    if dated_id or _ROUNDED.fullmatch(person.id):
        return "Excel has made a date or a rounded number of the id. Format its column as text."
    if max(len(person.id), len(person.name)) > MAX_NAME:
        return f"An id or a name can have at most {MAX_NAME} characters."
    if max(len(contacts.gp), len(contacts.phone)) > MAX_CONTACT:
        return f"A GP or a phone number can have at most {MAX_CONTACT} characters."
    if not (doubt or person.birth_date or any(map(str.isalpha, person.name))):
        return "It has neither a name nor a birth date."
    return doubt
