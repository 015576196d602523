from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.clinic.dates import possible_dates, typed_birth_date
from fundusdesk.clinic.eye_notes import is_acuity
from fundusdesk.clinic.search import terms_of
from fundusdesk.errors import UserError

TODAY = date(2027, 1, 6)
STYLES = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%y",
    "%d %b %Y",
    "%B %d, %Y",
    "%Y%m%d",
    "%d%m%Y",
]


@given(st.dates(date(1918, 1, 1), TODAY), st.sampled_from(STYLES))
def test_the_true_date_is_always_among_the_readings(day, style):
    assert day in possible_dates(day.strftime(style), TODAY)


@given(st.text("0123456789/-. ,:²٣aprT'\x00é", max_size=16))
def test_nothing_typed_breaks_a_reading_or_a_search(text):
    assert all(day <= TODAY for day in possible_dates(text, TODAY))
    assert all(all(term.spellings) for term in terms_of(text, TODAY))


@pytest.mark.parametrize(
    "text",
    [
        *("27/4/61", "4/27/1961", "27-Apr-61", "27th of April 1961", "27 de abril de 1961"),
        *("1961/4/27", "1961-04-27T00:00:00", "27. 4. 1961", "1961年4月27日", "27APR1961"),
    ],
)
def test_a_date_that_reads_one_way_is_taken(text):
    assert typed_birth_date(text, TODAY) == "1961-04-27"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("03/04/1961", "4 Mar 1961 or 3 Apr 1961"),
        ("27-Apr-20", "27 Apr 1920 or 27 Apr 2020"),
        *((text, "not a birth date") for text in ("1961", "31/02/1961", "2031-01-01")),
    ],
)
def test_any_other_is_refused_with_its_readings(text, said):
    with pytest.raises(UserError, match=said):
        typed_birth_date(text, TODAY)


def test_acuities_are_told_from_what_excel_makes_of_them():
    assert all(map(is_acuity, ["6/9", "6/7.5-2", "20/200 ph", "0,8", "-0.10 logMAR", "85", "NPL"]))
    assert not any(map(is_acuity, ["06-Sep", "6 Sep", "2026-09-06", "46271", "06/09/2026", "=1"]))
