from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fundusdesk.clinic.evidence import Evidence, NameReading, Seat, Word
from fundusdesk.clinic.patients import Patient, Person, contradict, recognise, same_person
from fundusdesk.clinic.whose import Conflict, leading_claim, whose
from fundusdesk.imaging.tags import Tags

DAY = "2024-03-01"


def evidence(tags="", seat="", name="", word="", former=None, tagged_name=""):
    return Evidence(
        Tags(tags, tagged_name, dicom=bool(tags or tagged_name)),
        NameReading(name, place="here"),
        DAY,
        Seat(Person(seat, "Seated, Sam"), DAY) if seat else None,
        Word(Person(word), DAY) if word else None,
        former_id=former,
    )


@pytest.mark.parametrize(
    ("known", "patient", "rival"),
    [
        (evidence(), None, None),
        (evidence(tags="ANONYMOUS"), None, None),
        (evidence(tags="ANONYMOUS", name="7"), "7", None),
        (evidence(tags="0", seat="A"), "A", None),
        (evidence(tags="20010123"), "20010123", None),
        (evidence(tags="88", name="77"), "88", "name"),
        (evidence(tags="88", seat="A"), "88", "seat"),
        (evidence(tags="A", seat="A", tagged_name="Other, Ola"), "A", "seat"),
        (evidence(tags="A", seat="A", tagged_name="SAM SEATED"), "A", None),
        (evidence(seat="A", tagged_name="Other, Ola"), "A", "tags"),
        (evidence(seat="A", name="X0001"), "A", "name"),
        (evidence(name="110", former="101"), "110", "former_name"),
        (evidence(seat="A", name="A", former="9"), "A", "former_name"),
        (evidence(tags="88", name="88", former="77"), "88", None),
        (evidence(former="101"), "101", "name"),
        (evidence(word="W", tags="88", seat="A", name="77"), "W", None),
        (evidence(word="W", name="78", former="77"), "W", "name"),
    ],
)
def test_the_strongest_source_leads_and_any_other_makes_a_conflict(known, patient, rival):
    answer = whose(known)
    assert (answer and leading_claim(answer).person.id) == patient
    assert (answer.rival.source if isinstance(answer, Conflict) else None) == rival


@given(*[st.sampled_from(["", "1", "2", "3"])] * 3)
def test_two_ids_never_give_a_plain_answer(tags, seat, name):
    answer, ids = whose(evidence(tags, seat, name)), {tags, seat, name} - {""}
    assert isinstance(answer, Conflict) == (len(ids) > 1)
    assert (answer is None) == (not ids)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (Person("1"), Person("1"), False),
        (Person("1", "Doe, José"), Person("1", "JOSE DOE"), True),
        (Person("1", "Doe, John Michael"), Person("1", "John Doe"), True),
        (Person("1", "Doe"), Person("1", "John Doe"), False),
        (Person("1", "山田, 花子"), Person("1", "山田 花子", "1961-04-27"), True),
        (Person("1", "", "1961-04-27"), Person("1", "Doe", "1961-04-27"), True),
        (Person("1", "Doe", "1961-04-27"), Person("1", "Doe", "1980-01-01"), False),
        (Person("1", "Doe", sex="F"), Person("1", "Doe", sex="M"), False),
        (Person("1", "Doe", issuer="North"), Person("1", "Doe", issuer="South"), False),
        (Person("007", "Doe"), Person("7", "Doe"), False),
        *(
            (person, person, False)
            for person in (
                Person("1", "Anonymous", "1970-01-01"),
                Person("1", "Patient, New"),
                Person("1", "Test, Test"),
                Person("A1", "A1"),
                Person("1", "", "1900-01-01"),
                Person("1", sex="F", issuer="North"),
            )
        ),
    ],
)
def test_an_id_needs_a_real_name_or_birth_date_to_bear_it_out(one, other, same):
    assert same_person(one, other) == same_person(other, one) == same


def test_who_could_be_either_of_two_patients_is_neither():
    twins = [Patient(n, Person("1", "Doe", f"19{n}0-01-01")) for n in (5, 8)]
    for order in permutations(twins):
        assert recognise(Person("1", "Doe"), order, []) is None
        assert recognise(Person("1"), [], order) is None
        assert recognise(Person("1", "Doe", "1980-01-01"), order, []) == twins[1]
    assert contradict(*(twin.person for twin in twins))
