from dataclasses import replace
from datetime import date

import pytest
import xlsxwriter
from helpers import analysis, file_away

from fundusdesk.cli import run
from fundusdesk.clinic.dates import Order
from fundusdesk.clinic.evidence import Seat
from fundusdesk.clinic.eye_notes import EyeNote, Obstacle
from fundusdesk.clinic.flags import Flag, FlagCode
from fundusdesk.clinic.follow_up import Outcome
from fundusdesk.clinic.patients import Contacts, Person
from fundusdesk.clinic.register import Effect, Entry
from fundusdesk.imaging.tags import Tags
from fundusdesk.intake.list_columns import propose_columns
from fundusdesk.intake.patient_list import read_patients, read_sheet
from fundusdesk.progress import finish
from fundusdesk.services import register, upkeep
from fundusdesk.services.exports import export_table
from fundusdesk.storage.history import history_of_patient
from fundusdesk.storage.listing import Query
from fundusdesk.storage.patients import all_patients, exams_of, search_patients
from fundusdesk.storage.store import list_backups

LIST = """Example Clinic: diabetes list

No,Patient ID,Surname,First name,DOB,Sex,GP,Practice,Mobile,VA (R),VA (L)
1,00123,Müller-Probe,Zoë,27/04/1961,Female,Dr Example,Demo Street,0555 0100,6/9,6/12
2,P-77,O'Sample,Łukasz,03/04/1955,M,,,,,
"""
ZOE = Entry(
    Person("00123", "Zoë Müller-Probe", "1961-04-27", "F"),
    Contacts("Dr Example, Demo Street", "0555 0100"),
    ("6/9", "6/12"),
)


@pytest.fixture
def load(store, tmp_path):
    def load(content, saved=None):
        """Text is a CSV, and a list of rows a workbook. Returns the rows by number."""
        path = tmp_path / ("list.csv" if isinstance(content, str) else "list.xlsx")
        if isinstance(content, str):
            path.write_text(content, "utf-8")
        else:
            with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
                page = book.add_worksheet()
                for number, cells in enumerate(content):
                    page.write_row(number, 0, cells)
        sheet = read_sheet(path)
        listed = read_patients(sheet, propose_columns(sheet.header), None, date(2027, 1, 6))
        rows = register.preview(store, listed).rows
        finish(register.import_rows(store, rows, "nurse", [] if saved is None else saved))
        return {row.number: row for row in rows}

    return load


def entries(store):
    return {p.person.id: register.entry_of(store, p) for p in all_patients(store)}


def test_a_list_is_read_under_its_title_and_importing_twice_changes_nothing(store, load):
    load(LIST)
    assert entries(store) == {
        "00123": ZOE,
        "P-77": Entry(Person("P-77", "Łukasz O'Sample", "1955-04-03", "M")),
    }
    assert {row.effect for row in load(LIST).values()} == {Effect.UNCHANGED}
    assert [len(history_of_patient(store, p)) for p in all_patients(store)] == [1, 1]


@pytest.mark.parametrize("name", ["Łukasz O\u2019Sample", "OSAMPLE^LUKASZ"])
def test_a_name_is_the_same_however_its_marks_were_typed(load, name):
    load(LIST)
    assert load(f"id,name\nP-77,{name}\n")[2].effect is Effect.UNCHANGED


@pytest.mark.parametrize(
    "text",
    [
        *("00123", "123", "zoe", "MULLER", "mueller zoë", "Probe, Zoe", "müller-probe", "1961"),
        *("27/4/61", "4/27/1961", "27 apr 1961", "zo 27.04.1961", "19610427"),
    ],
)
def test_a_patient_is_found_as_people_type(store, load, text):
    load(LIST)
    assert [found.person for found in search_patients(store, text)] == [ZOE.person]


def test_a_search_puts_the_nearest_first_and_takes_its_text_literally(store, load):
    load("id,name\n12,Ann Demo\np-12,Lukasz O'Sample\n120,Joanna Demo\n")
    found = {t: [p.person.id for p in search_patients(store, t)] for t in ("12", "P12", "ann", "%")}
    assert found == {"12": ["12", "120", "p-12"], "P12": ["p-12"], "ann": ["12", "120"], "%": []}
    assert search_patients(store, "osample Łukasz")[0].person.id == "p-12"


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("00123,Ann Other,1961-04-27", "on record as Zoë Müller-Probe, born 27 Apr 1961"),
        ("00123,Zoe Muller-Probe,1962-04-27", "on record as"),
        ("123,Zoe Muller-Probe,", "This may be 00123"),
        ("9,Ann Demo,03/04/1961", "4 Mar 1961 or 3 Apr 1961"),
        ("9,Ann Demo,27-Apr-20", "27 Apr 1920 or 27 Apr 2020"),
        ("9,Ann Demo,1961-02-31", "not a birth date"),
        ("9,Ann Demo,\n9,Bob Demo,", "Rows 2 and 3 have this id"),
        ("1.23457E+11,Ann Demo,", "rounded number"),
        ("9,Demo, Ann,1961-04-27", "more cells"),
        (",Ann Demo,", "no id"),
        ("Total,3,", "neither a name"),
    ],
)
def test_a_doubtful_row_is_told_and_changes_nothing(store, load, rows, said):
    load(LIST)
    before = entries(store)
    for row in load(f"id,name,birth date\n{rows}\n").values():
        assert (row.effect, said in row.remark) == (Effect.LEFT_OUT, True)
    assert entries(store) == before


@pytest.mark.parametrize(
    ("heading", "other", "born"),
    [
        ("dob", "27/04/1961", "1955-04-03"),
        ("dob", "04/27/1961", "1955-03-04"),
        ("DOB (MM/DD/YYYY)", "", "1955-03-04"),
        ("dob", "1961-04-27", ""),
        ("dob", "27.04.1961", ""),
        ("dob", "27/04/1961\n3,Cy Demo,04/27/1961", ""),
    ],
)
def test_only_its_own_column_settles_a_date_that_reads_two_ways(load, heading, other, born):
    rows = load(f"id,name,{heading}\n1,Ann Demo,03/04/1955\n2,Bob Demo,{other}\n")
    assert (rows[2].entry.person.birth_date, rows[2].effect is Effect.NEW) == (born, bool(born))


def test_excel_s_numbers_and_dates_are_read_and_its_damage_is_told(store, load):
    load(LIST)
    header = ["MRN", "Name", "Born", "Right VA"]
    zoe = [123, "MULLER-PROBE, Zoe", date(1961, 4, 27), date(2026, 9, 6)]
    rows = load([header, zoe, [456, "Ann Demo", 22398, 0.5], [789, "Di Demo", 23500]])
    assert (rows[2].effect, "Excel makes dates" in rows[2].remark) == (Effect.UNCHANGED, True)
    assert entries(store)["456"] == Entry(
        Person("456", "Ann Demo", "1961-04-27"), acuities=("0.5", "")
    )
    assert len(entries(store)) == 4
    alone = load([header, [6, "Ed Demo", 22398]])[2]
    assert "27 Apr 1961 or 23 Feb 1998" in alone.remark

    rows = load([header, [7, "Bob Demo", date(1961, 3, 4)], [8, "Cy Demo", "27/04/1961"]])
    assert ("swapped" in rows[2].remark, rows[3].effect) == (True, Effect.NEW)


def test_day_numbers_are_not_misread_in_the_order_that_was_given(tmp_path):
    (path := tmp_path / "list.csv").write_text("id,name,dob\n1,Ann Demo,22398\n")
    sheet = read_sheet(path)
    listed = read_patients(sheet, propose_columns(sheet.header), Order.DAY_FIRST, date.today())
    assert listed.rows[0].entry.person.birth_date == "1961-04-27"


def test_repeated_rows_become_one_and_other_languages_are_read(store, load):
    load("NHC;Nombre;Apellidos;Sexo;Teléfono\n1;Ana;Demo;M;\n2;Beto;Demo;H;\n1;Ana;Demo;;0555\n")
    assert list(entries(store).values()) == [
        Entry(Person("1", "Ana Demo", sex="F"), Contacts(phone="0555")),
        Entry(Person("2", "Beto Demo", sex="M")),
    ]


def test_an_import_names_earlier_exams_and_undo_puts_all_back(store, load, tmp_path):
    (shot,) = file_away(store, tmp_path, {"00123_left.jpg": analysis()})
    before, saved = entries(store), []
    load(LIST, saved)
    assert store.photograph(shot.id).person == ZOE.person
    moved = load("id,name,gp\n00123,Zoë Müller-Probe,Dr New\n", saved)[2]
    assert moved.remark == "The GP was Dr Example, Demo Street."
    assert entries(store)["00123"].contacts == Contacts("Dr New", "0555 0100")
    register.take_back(store, saved, "nurse")
    assert entries(store) == before


def test_undoing_an_import_keeps_whoever_was_photographed_since(store, load, tmp_path):
    load(LIST, saved := [])
    (shot,) = file_away(store, tmp_path, {"P-77_left.jpg": analysis()})
    register.take_back(store, saved, "nurse")
    assert (all_patients(store), shot.person.name) == ([shot.patient], "Łukasz O'Sample")


def test_photographs_find_a_registered_patient_unless_something_speaks_against_it(
    store, load, tmp_path
):
    load(LIST)
    (zoe,) = search_patients(store, "zoe")

    def filed(folder, name, tags=None, seat=None):
        return file_away(store, tmp_path / folder, {name: analysis(tags=tags)}, seat=seat)[
            0
        ].patient

    assert filed("2025", "00123_20250301_left.jpg") == zoe
    assert filed("2026", "00123_20260301_left.jpg") == zoe
    assert filed("pacs", "a.dcm", Tags(patient="00123", dicom=True)) == zoe
    assert filed("pacs", "b.dcm", Tags(patient="00123", name="Ann Other", dicom=True)) != zoe
    assert filed("another site", "00123_20260301_left.jpg") != zoe
    assert filed("camera", "shot.jpg", seat=Seat(Person("00123"), "2026-05-01")) != zoe


@pytest.mark.parametrize(("rule", "flagged"), [(None, True), ("{patient}_{eye}", False)])
def test_a_guessed_id_that_may_be_a_cameras_counter_is_flagged(store, tmp_path, rule, flagged):
    entry = replace(ZOE, person=replace(ZOE.person, id="12"))
    zoe = register.save_entry(store, None, entry, "nurse").patient
    file_away(store, tmp_path, {"12_left.jpg": analysis()}, rule)
    (exam,) = exams_of(store, zoe)
    assert (Flag(FlagCode.MAYBE_A_COUNTER) in exam.flags) == flagged


def test_an_eye_that_could_not_be_photographed_is_owed_and_can_be_taken_back(store):
    patient = register.save_entry(store, None, ZOE, "nurse").patient
    notes = {"R": EyeNote("6/60", Obstacle.SMALL_PUPIL), "L": EyeNote("", Obstacle.SMALL_PUPIL)}
    before = register.note_eyes(store, patient, "2026-03-01", notes, "nurse")
    (exam,) = exams_of(store, patient)
    assert (exam.outcome, exam.note("R")) == (Outcome.RETAKE, notes["R"])
    register.note_eyes(store, patient, "2026-03-01", before, "nurse")
    assert (exams_of(store, patient), entries(store)) == ([], {"00123": ZOE})


def test_the_register_is_backed_up_left_out_of_anonymous_tables_and_erased(store, load, tmp_path):
    load(LIST)
    (zoe,) = search_patients(store, "zoe")
    file_away(store, tmp_path, {"00123_left.jpg": analysis()})
    secrets = ("00123", "Probe", "probe", "1961-04-27", "Dr Example", "0555", "Sample", "Renamed")
    for kind in ("exams", "photographs"):
        export_table(store, Query(kind), out := tmp_path / f"{kind}.csv", anonymous=True)
        assert not [text for text in secrets if text in out.read_text("utf-8")]

    upkeep.back_up(store)
    before = entries(store)
    register.save_entry(store, None, Entry(Person("9", "Ann Demo")), "nurse")
    upkeep.restore(store, list_backups(store.folder)[0], "nurse")
    assert entries(store) == before

    register.save_entry(store, zoe, Entry(Person("00123", "Zoë Renamed")), "nurse")
    upkeep.erase(store, [], "nurse", patients=all_patients(store))
    kept = b"".join(path.read_bytes() for path in store.folder.rglob("*") if path.is_file())
    assert not [text for text in secrets if text.encode() in kept]


def test_the_command_tells_what_it_left_out_and_how_to_mend_it(store, tmp_path, capsys):
    path = tmp_path / "list.csv"
    path.write_text("Key,Name,DOB\n1,Ann Demo,03/04/1961\n2,Bob Demo,1950-01-02\n")
    assert run(["register", str(path)]) == 2
    assert "Key, Name, DOB" in capsys.readouterr().err
    call = ["register", str(path), "--column", "id=key"]
    assert (run([*call, "--preview"]), entries(store)) == (1, {})
    assert run(call) == 1
    assert "Row 2 (1, Ann Demo): left out. The birth date 03/04/1961" in capsys.readouterr().out
    assert run([*call, "--dates", "month-first"]) == 0
    assert capsys.readouterr().out.endswith("1 new, 1 unchanged.\n")
    assert entries(store)["1"].person.birth_date == "1961-03-04"
