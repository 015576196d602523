"""Birth dates as people write them. Every reading is given, so that nobody has to guess."""

import re
from contextlib import suppress
from datetime import date
from enum import StrEnum

from fundusdesk.clinic.spelling import folded
from fundusdesk.errors import UserError


class Order(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"
    YEAR_FIRST = "year-first"


_OLDEST = 110  # years; settles the century of most two-digit years
_MONTHS = (  # in English, French, German, Spanish, Portuguese, Italian and Dutch
    "january janvier januar enero janeiro gennaio januari",
    "february fevrier februar febrero fevereiro febbraio februari",
    "march mars marz marzo marco maart mrz mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juin juni junio junho giugno",
    "july juillet juli julio julho luglio",
    "august aout agosto augustus",
    "september septembre septiembre setembro settembre",
    "october octobre oktober octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december decembre dezember diciembre dezembro dicembre",
)
_FILLERS = frozenset(["st", "nd", "rd", "th", "er", "of", "de", "del", "年", "月", "日"])
_TIME = re.compile(r"(?<=\d)[ T,]{1,3}\d\d?:\d\d.*")
_PLACES = {  # of the year, the month and the day
    Order.DAY_FIRST: (2, 1, 0),
    Order.MONTH_FIRST: (2, 0, 1),
    Order.YEAR_FIRST: (0, 1, 2),
}


def readings(text: str, today: date) -> dict[Order, set[date]]:
    """The birth dates that the text can mean, by the order that it would then be written in."""
    words = re.findall(r"\d+|[^\W\d_]+", folded(_TIME.sub("", text)))
    words = [word for word in words if word not in _FILLERS]
    found = {order: _read(_split(words, order), order, today) for order in Order}
    return {order: days for order, days in found.items() if days}


def possible_dates(text: str, today: date) -> list[date]:
    return sorted({day for days in readings(text, today).values() for day in days})


def typed_birth_date(text: str, today: date) -> str:
    """As it is stored. Blank stays blank."""
    days = possible_dates(text, today)
    if text and len(days) != 1:
        raise UserError(f"{doubt_text(text, days)} Write it as 27 Apr 1961, or 1961-04-27.")
    return days[0].isoformat() if days else ""


def doubt_text(text: str, days: list[date]) -> str:
    if not days:
        return f"“{text}” is not a birth date."
    return f"The birth date {text} could be {' or '.join(map(spelled, days))}."


def spelled(day: date | str) -> str:
    """With the month's name, which reads one way in every country. What is no date stays."""
    with suppress(ValueError):
        day = date.fromisoformat(str(day))
        return f"{day.day} {_MONTHS[day.month - 1][:3].title()} {day.year}"
    return str(day)


def _split(words: list[str], order: Order) -> list[str]:
    """Six or eight digits may be run together."""
    if len(words) != 1 or not words[0].isdecimal() or len(words[0]) not in (6, 8):
        return words
    (digits,) = words
    if order is Order.YEAR_FIRST:
        return [digits[:-4], digits[-4:-2], digits[-2:]]
    return [digits[:2], digits[2:4], digits[4:]]


def _read(words: list[str], order: Order, today: date) -> set[date]:
    if len(words) != 3:
        return set()
    year, month, day = (words[place] for place in _PLACES[order])
    if not (year.isdecimal() and day.isdecimal()) or len(year) not in (2, 4) or len(day) > 2:
        return set()
    years = [int(year)]
    if len(year) == 2:
        if order is Order.YEAR_FIRST and not month.isdecimal():
            return set()  # 27-Apr-05 is how Excel writes 2005
        years = [y for y in range(today.year - _OLDEST, today.year + 1) if y % 100 == int(year)]
    days = set()
    for one in years:
        with suppress(ValueError):
            days.add(date(one, _month(month), int(day)))
    return {day for day in days if date(1890, 1, 1) < day <= today}


def _month(word: str) -> int:
    """Zero if it is none."""
    if word.isdecimal():
        return int(word) if len(word) <= 2 else 0
    fitting = [n for n, names in enumerate(_MONTHS, 1) if f" {word}" in f" {names}"]
    return fitting[0] if len(word) >= 3 and len(fitting) == 1 else 0
