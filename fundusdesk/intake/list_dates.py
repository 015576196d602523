"""A list's birth dates. One that reads two ways is settled only by the rest of its column."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta

from fundusdesk.clinic.dates import Order, doubt_text, possible_dates, readings, spelled

_SERIAL = "as Excel's day numbers"
_EXCEL_ZERO = date(1899, 12, 30)
_ORDER_IN_HEADING = {
    r"dd\W?mm": Order.DAY_FIRST,
    r"mm\W?dd\W?yy": Order.MONTH_FIRST,
    r"yy\W?mm\W?dd": Order.YEAR_FIRST,
}

type _Readings = dict[str, set[date]]


@dataclass
class BirthDates:
    days: dict[int, str] = field(default_factory=dict)
    """By row."""
    doubts: dict[int, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    needs_order: bool = False
    """Some doubt would be settled if someone said which comes first."""


def read_birth_dates(
    cells: Mapping[int, str | date], heading: str, order: Order | None, today: date
) -> BirthDates:
    stated = [o for shape, o in _ORDER_IN_HEADING.items() if re.search(shape, heading.lower())]
    order, result = order or next(iter(stated), None), BirthDates()
    styles: dict[str, dict[int, _Readings]] = defaultdict(dict)
    for number, cell in cells.items():
        if cell:
            styles[_style(str(cell))][number] = _readings(str(cell), today)
    for rows in styles.values():
        fitting = [set(found) for found in rows.values() if found]
        shared = set.intersection(*fitting) if fitting else set()
        ordered = any(Order.YEAR_FIRST not in found or len(found) > 1 for found in fitting)
        named = any(re.search(r"[^\W\d]{3}", str(cells[number])) for number in rows)
        told = order is not None and ordered and not named and shared != {_SERIAL}
        ways = (shared & {str(order), _SERIAL} or {str(order)}) if told else shared
        settled = 0
        for number, found in rows.items():
            every = sorted(set().union(*found.values()))
            days = sorted(set().union(*(found.get(way, ()) for way in ways))) if ways else every
            if len(days) == 1:
                result.days[number] = days[0].isoformat()
                settled += len(every) > 1
            elif every and not days:
                result.doubts[number] = f"The birth date {cells[number]} is not {order}."
            else:
                result.doubts[number] = doubt_text(str(cells[number]), days)
                result.needs_order |= not told and len({(day.month, day.day) for day in days}) > 1
        if settled and not told:
            result.remarks.append(
                f"Birth dates that could read two ways were read {min(ways)}, "
                "since others in the column can only be read so."
            )
    _doubt_swapped(cells, result, today)
    return result


def _style(text: str) -> str:
    """Dates with slashes prove nothing of those with dots, nor 1961-04-27 of 03-04-1961."""
    if text.isdecimal():
        return "digits" * (len(text) > 6)
    marks = re.sub(r"[\w\s]", "", text)[:2]
    return f"{marks} {bool(re.match('[0-9]{4}', text))} {bool(re.search('[a-z]{3}', text.lower()))}"


def _readings(text: str, today: date) -> _Readings:
    """A number may have lost a leading zero, or be a date that has lost its format."""
    short = text.isdecimal() and len(text) in (5, 7)
    found = {str(order): days for order, days in readings("0" * short + text, today).items()}
    if short and len(text) == 5 and (day := _EXCEL_ZERO + timedelta(int(text))) <= today:
        found[_SERIAL] = {day}
    return found


def _doubt_swapped(cells: Mapping[int, str | date], result: BirthDates, today: date) -> None:
    """Opened in another country's Excel, 03/04/1961 becomes the wrong date, and 27/04/1961 stays
    text. So where only the days up to 12 are dates, those cannot be trusted."""
    converted = {number: cell for number, cell in cells.items() if isinstance(cell, date)}
    left = (
        c for c in cells.values() if isinstance(c, str) and re.fullmatch(r"\d\d?\W\d\d?\W\d+", c)
    )
    if any(day.day > 12 for day in converted.values()):
        return
    if any(day.day > 12 for text in left for day in possible_dates(text, today)):
        for number, day in converted.items():
            if day.day != day.month:
                result.days.pop(number, None)
                result.doubts[number] = (
                    f"Excel may have swapped the day and the month of {spelled(day)}, since it "
                    "left other birth dates as text. Import the file that this one was made from."
                )
