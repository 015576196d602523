"""Dates and time stamps in names, in any order and length, and which of them dates the exam."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_LOOSE_MONTH, _LOOSE_DAY = rf"(?:{_MONTH}|[1-9])", rf"(?:{_DAY}|[1-9])"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAMED = rf"(?:{'|'.join(_MONTHS)})(?:r?uary|ch|il|e|y|ust|t|t?ember|o?ber)?"
_GAP = "[-_. ]"

FULL_DATE = "|".join(
    [
        rf"{_YEAR}{_GAP}?{_MONTH}{_GAP}?{_DAY}",
        rf"{_YEAR}{_GAP}{_LOOSE_MONTH}{_GAP}{_LOOSE_DAY}",
        rf"(?:{_DAY}{_MONTH}|{_MONTH}{_DAY}){_YEAR}",
        # One separator throughout, or `5_03-01-2024` would lose its patient to the date.
        *(
            rf"(?:{_LOOSE_DAY}{gap}{_LOOSE_MONTH}|{_LOOSE_MONTH}{gap}{_LOOSE_DAY}){gap}{_YEAR}"
            for gap in ("-", "_", r"\.", "[ ]")
        ),
        rf"{_NAMED}{_GAP}?{_LOOSE_DAY},?{_GAP}?{_YEAR}",
        rf"{_LOOSE_DAY}{_GAP}?{_NAMED}{_GAP}?{_YEAR}"
        r"(?!\d)",  # in 01-Jan-20080330 the year may be 20, and the rest a time
        rf"{_YEAR}{_GAP}?{_NAMED}{_GAP}?{_LOOSE_DAY}",
        rf"{_YEAR}年{_LOOSE_MONTH}月{_LOOSE_DAY}日",
    ]
)
"""With the year in four digits."""

_SHORT_DATE = "|".join(
    [
        *(
            rf"\d\d{gap}{_MONTH}{gap}{_DAY}|(?:{_DAY}{gap}{_MONTH}|{_MONTH}{gap}{_DAY}){gap}\d\d"
            for gap in ("", "-", "_", r"\.")
        ),
        *(rf"{_LOOSE_DAY}{gap}{_LOOSE_DAY}{gap}\d\d" for gap in ("-", r"\.")),
        rf"{_LOOSE_DAY}{_GAP}?{_NAMED}{_GAP}?(?:{_YEAR}|\d\d)",
    ]
)
_HOUR = r"(?:[01]\d|2[0-3])"
_TIME = rf"""(?:{_HOUR}[-_.:h]?[0-5]\d(?:[-_.:m]?[0-5]\d(?:[.]?\d{{3}})?)?
    |1?\d[-.:][0-5]?\d[-.:][0-5]?\d)(?:z|[ ]?[ap]m)?"""

STAMP = rf"""(?:(?P<full>{FULL_DATE})|{_SHORT_DATE})
    (?:(?:[-_ T]|[ ]at[ ])?(?P<time>{_TIME}))?"""
"""A date, and perhaps a time. For a verbose expression that ignores case."""

_FLAGS = re.IGNORECASE | re.VERBOSE
_FULL = re.compile(rf"(?:{FULL_DATE})(?:[-_ T]?{_TIME})?", _FLAGS)
_ANY = re.compile(
    rf"""(?:{STAMP})(?:[-_ ]\w+)?|{_YEAR}[-_.]{_MONTH}|{_MONTH}[-_.]{_YEAR}|20[1-3]\d{_MONTH}
    |(?:{_LOOSE_DAY}{_GAP}?)?{_NAMED}(?:{_GAP}?\d{{1,4}})?|{_YEAR}{_GAP}?{_NAMED}
    |{_HOUR}[-.:h][0-5]\d[-.:m][0-5]\d|(?:{FULL_DATE})\d{{1,9}}
    |1[4-9]\d{{8}}(?:\d{{3}})?  # seconds or milliseconds since 1970""",
    _FLAGS,
)

FIRST_DIGITAL_YEAR = 2000
_FIRST_UNTIMED_YEAR = 2010  # an earlier date without a time is likelier a birth date


@dataclass(frozen=True, slots=True)
class Stamp:
    date: str
    """As written, with its year in four digits."""
    timed: bool


def is_full_date(text: str) -> bool:
    return bool(_FULL.fullmatch(text))


def looks_like_date(text: str) -> bool:
    """Also a month, a time, a date with a two-digit year, and a date with a number after it."""
    return bool(_ANY.fullmatch(text))


def exam_day(stamps: Sequence[Stamp]) -> str:
    """The first date with a time, or else the latest one. Blank if that may be a birth date."""
    if timed := [stamp for stamp in stamps if stamp.timed]:
        return day_of(timed[0].date, FIRST_DIGITAL_YEAR)
    latest = max((s.date for s in stamps), key=lambda text: _readings(text)[-1:], default="")
    return day_of(latest, _FIRST_UNTIMED_YEAR)


def day_of(text: str, first_year: int) -> str:
    """In ISO form. Blank if day and month could be swapped, or no photograph is from then."""
    tomorrow = date.today() + timedelta(days=1)
    match _readings(text):
        case [day] if first_year <= day.year and day <= tomorrow:
            return day.isoformat()
    return ""


def _readings(text: str) -> list[date]:
    numbers = re.findall(r"\d+", text)
    digits = "".join(numbers)
    orders: list[Sequence[str]] = []
    if named := re.search("[a-z]{3}", text.lower()):
        if len(numbers) == 1:  # Mar012024
            numbers = [digits[:-4], digits[-4:]]
        day, year = sorted(numbers, key=len)
        orders = [(year, str(_MONTHS.index(named[0]) + 1), day)]
    elif len(numbers) == 3 and len(numbers[0]) == 4:
        orders = [numbers]
    elif len(numbers) == 3:  # nobody writes the month first with full stops
        orders = [numbers[::-1], *([] if "." in text else [(numbers[2], *numbers[:2])])]
    elif len(digits) == 8:
        first, second, rest = digits[:2], digits[2:4], digits[4:]
        orders = [
            (digits[:4], digits[4:6], digits[6:]),
            (rest, second, first),
            (rest, first, second),
        ]
    days = set()
    for order in orders:
        with suppress(ValueError):
            if re.fullmatch(_YEAR, order[0]):
                days.add(date(*map(int, order)))
    return sorted(days)
