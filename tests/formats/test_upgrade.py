"""`version_1/clinic` is a store that 0.3.1 wrote from drawn photographs, with its own exports."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from helpers import all_exams, all_photographs, analysis, file_away, read_csv, run, write

from fundusdesk.checks.specimens import as_dicom
from fundusdesk.clinic.flags import FlagCode
from fundusdesk.clinic.patients import Person
from fundusdesk.errors import UserError
from fundusdesk.imaging.identity import content_id
from fundusdesk.imaging.tags import Tags
from fundusdesk.progress import finish
from fundusdesk.reports.record_wording import change_texts
from fundusdesk.services import upkeep
from fundusdesk.services.exports import export_reviewed_labels, export_table
from fundusdesk.storage.database import Database
from fundusdesk.storage.due import DueQuery, due_ids
from fundusdesk.storage.history import history_of
from fundusdesk.storage.listing import Query, Tray, count_tray
from fundusdesk.storage.patients import search_patients
from fundusdesk.storage.photographs import refresh
from fundusdesk.storage.settings import Clinic
from fundusdesk.storage.store import STORE_FILE, Store, list_backups

FILES = Path(__file__).with_name("version_1") / "clinic"
SCRIPT = (FILES / "records.sql").read_text("utf-8")
VERSION_2 = (FILES.parents[1] / "version_2" / "records.sql").read_text("utf-8")

# Dies at the given statement of the upgrade, as in a power cut.
KILLED = """
import signal, sys
from pathlib import Path
from fundusdesk.storage.database import Database
from fundusdesk.storage.store import Store

connect = Database._connect

def doomed(database):
    connection = connect(database)
    connection.execute("PRAGMA cache_size = 1")
    connection.set_trace_callback(lambda s: sys.argv[2] in s and signal.raise_signal(9))
    return connection

Database._connect = doomed
Store(Path(sys.argv[1]))
"""


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return [*connection.iterdump(), *connection.execute("PRAGMA user_version")]


def filings(store):
    return [(e.patient, e.result, e.flags, [p.id for p in e.photographs]) for e in all_exams(store)]


def by_name(store):
    return {"/".join(p.path.parts[-2:]): p for p in all_photographs(store)}


@pytest.fixture
def folder(tmp_path):
    run(tmp_path / "records" / STORE_FILE, SCRIPT)
    return tmp_path / "records"


@pytest.mark.parametrize("kind", ["photographs", "exams"])
def test_every_cell_that_0_3_1_exported_is_exported_again_in_its_place(kind, folder, tmp_path):
    with Store(folder) as store:
        export_table(store, Query(kind), tmp_path / "out.csv")
    old, new = read_csv(FILES / f"{kind}.csv"), read_csv(tmp_path / "out.csv")
    assert [list(row.items())[: len(old[0])] for row in new] == [list(r.items()) for r in old]


def test_it_is_backed_up_first_and_keeps_history_heat_and_the_threshold(folder):
    before = dump(folder / STORE_FILE)
    with Store(folder) as store:
        graded, moved = (by_name(store)[name] for name in ("north/1_L.jpg", "dicom/f"))
        assert [change_texts(c, p) for p in (graded, moved) for c in history_of(store, p)[1:]] == [
            ("reviewed", "Not graded.", "Grader: severe DR (grade 3). Signs of AMD. Note: A note"),
            ("assigned", "55 · Moved, Mia 1970-01-01", "56 · Other, Ola"),
        ]
        assert store.heat(graded)["referable"].levels.max() == 98
        assert list(Clinic.load(store).referral_thresholds.values()) == [0.2]
        assert count_tray(store) == Tray(unfiled=3, worst="refer")
        labels = read_csv(export_reviewed_labels(store))
        assert ("1", "0", "") in [(row["amd"], row["myopia"], row["oedema"]) for row in labels]
    (backup,) = list_backups(folder)
    assert dump(backup) == before


def test_only_exams_with_the_same_id_and_details_become_one_patients(folder):
    with Store(folder) as store:
        records = {}
        for exam in all_exams(store):
            records.setdefault(str(exam.person), []).append(exam.patient.record)
    assert [len(set(records[who])) for who in ("007 · Åström, Eva", "1")] == [1, 2]
    assert records["007 · Berg, Jon"][0] not in records["007 · Åström, Eva"]


def test_exams_that_were_kept_apart_on_one_day_stay_apart(folder):
    run(folder / STORE_FILE, "UPDATE exams SET day = '2024-03-01' WHERE day = '2024-03-02'")
    with Store(folder) as store:
        theirs = [exam.patient for exam in all_exams(store) if "Eva" in exam.person.name]
    assert len(set(theirs)) == 3


def test_a_dicom_that_the_seated_patient_wrongly_took_is_now_flagged(folder):
    run(
        folder / STORE_FILE,
        "UPDATE readings SET outcome = json_set(outcome, '$[2].patient', '20010123')"
        " WHERE content_id IN (SELECT content_id FROM photographs WHERE file_name = 'IMG_1.jpg')",
    )
    with Store(folder) as store:
        photograph = by_name(store)["camera/IMG_1.jpg"]
        assert photograph.person == Person("S9", "Seated, Sam")
        assert [flag.code for flag in photograph.flags] == [FlagCode.CONFLICT]
        assert count_tray(store).in_doubt == 1


def test_anonymous_studies_that_were_merged_are_now_flagged(folder):
    run(
        folder / STORE_FILE,
        "UPDATE readings SET outcome = json_set(outcome, '$[2].name', 'Anonymous');"
        "UPDATE photographs SET exam_id = 2 WHERE file_name = 'd'",
    )
    with Store(folder) as store:
        assert FlagCode.SCATTERED in [flag.code for flag in store.exam(2).flags]


def test_old_photographs_are_met_again_as_they_were_and_get_better_copies(
    folder, tmp_path, healthy
):
    names = {"north/1_L.jpg": b"left", "north/1_R.jpg": b"right", "loose/y.jpg": b"y"}
    names["dicom/b"] = as_dicom(healthy[:8, :8], PatientID="007", AccessionNumber="ACC-9")
    for name, content in names.items():
        path, known_as = write(tmp_path / "in" / name, content), content_id(content)
        write(folder / "copies" / known_as[:2] / f"{known_as}.jpg", b"reduced")
        where = f"WHERE path = x'{f'/photographs/{name}'.encode().hex()}'"
        its = f"WHERE content_id = (SELECT content_id FROM photographs {where})"
        new = f"SET content_id = '{known_as}'"
        run(
            folder / STORE_FILE,
            f"UPDATE readings {new} {its}; UPDATE reviews {new} {its};"
            f"UPDATE photographs {new}, path = x'{os.fsencode(path).hex()}' {where}",
        )
    with Store(folder) as store:
        before = filings(store)
        file_away(store, tmp_path / "in", dict.fromkeys(names, analysis()))
        assert filings(store) == before
        (regrouped,) = file_away(store, tmp_path / "in", {"loose/y.jpg": analysis()}, "folder")
        assert (regrouped.person.id, regrouped.eye) == ("loose", "R")
        finish(upkeep.tidy_copies(store))
        met = by_name(store)
        assert {n: store.copies.read(met[n], original_first=False) for n in names} == names
        assert met["dicom/b"].evidence.tags.study["AccessionNumber"] == "ACC-9"
        again = analysis(tags=Tags("007", "Åström, Eva", "1961-04-27", dicom=True))
        assert file_away(store, tmp_path, {"new": again})[0].patient == met["dicom/b"].patient


@pytest.mark.parametrize("statement", ["quick_check", "INSERT INTO history", "COMMIT"])
def test_an_upgrade_that_is_killed_leaves_the_old_store_whole(statement, folder):
    before = dump(folder / STORE_FILE)
    killed = subprocess.run([sys.executable, "-c", KILLED, folder, statement])
    assert killed.returncode == -signal.SIGKILL
    assert dump(folder / STORE_FILE) == before
    with Store(folder) as store:
        assert len(all_photographs(store)) == 18


def test_an_upgrade_from_version_2_that_is_killed_leaves_it_whole(tmp_path):
    run(tmp_path / STORE_FILE, VERSION_2)
    before = dump(tmp_path / STORE_FILE)
    killed = subprocess.run([sys.executable, "-c", KILLED, tmp_path, "COMMIT"])
    assert (killed.returncode, dump(tmp_path / STORE_FILE)) == (-signal.SIGKILL, before)


@pytest.mark.parametrize("script", [SCRIPT, VERSION_2], ids=["1", "2"])
def test_an_upgraded_store_is_as_a_new_one_and_its_exams_have_their_dates(script, store, tmp_path):
    def layout(records):
        query = "SELECT name, sql FROM sqlite_schema ORDER BY name"
        return list(map(tuple, records.database.rows(query)))

    def derived():
        columns = "result, reviewed, outcome, owed, due, standing, superseded"
        return list(map(tuple, old.database.rows(f"SELECT {columns} FROM exams")))

    run(tmp_path / STORE_FILE, script)
    before, steps = dump(tmp_path / STORE_FILE), []
    with Store(tmp_path, steps.append) as old:
        assert layout(old) == layout(store)
        exams, upgraded = all_exams(old), derived()
        with old.transaction():
            refresh(old, [], [exam.id for exam in exams])
        assert upgraded == derived()
        owed = {one for ids in due_ids(old, DueQuery("2099-01-01")).values() for one in ids}
        latest = {exam.patient: exam.id for exam in sorted(exams, key=lambda exam: exam.day)}
        assert owed == {*latest.values(), *(e.id for e in exams if e.outcome.is_referral)}
        assert search_patients(old, "007")
    assert (steps[0].step, dump(*list_backups(tmp_path))) == ("Backing the records up", before)
    Store(tmp_path, pytest.fail).close()


@pytest.mark.parametrize("spare_pages", [0, 25])
def test_a_full_disk_leaves_the_old_store_whole(spare_pages, folder, monkeypatch):
    def cramped(database):
        connection = connect(database)
        (pages,) = connection.execute("PRAGMA page_count").fetchone()
        connection.execute(f"PRAGMA max_page_count = {pages + spare_pages}")
        return connection

    before, connect = dump(folder / STORE_FILE), Database._connect
    with monkeypatch.context() as full:
        full.setattr(Database, "_connect", cramped)
        with pytest.raises(UserError, match="disk is full"):
            Store(folder)
    assert dump(folder / STORE_FILE) == before
    Store(folder).close()
    assert len(list_backups(folder)) == 1


def test_a_version_1_backup_can_be_restored_and_stays_as_it_is(store, tmp_path):
    file_away(store, tmp_path, {"1_L.jpg": analysis()})
    run(backup := store.folder / "backups" / "2024-03-01.sqlite", SCRIPT)
    before = dump(backup)
    upkeep.restore(store, backup, "nurse")
    assert (len(all_photographs(store)), len(all_exams(store))) == (18, 10)
    assert dump(backup) == before
    assert sorted(backup.parent.iterdir()) == sorted(list_backups(store.folder))


def test_a_patient_is_erased_from_version_1_backups_and_history(folder):
    run(folder / "backups" / "2024-03-01.sqlite", SCRIPT)
    with Store(folder) as store:
        upkeep.erase(store, [by_name(store)["dicom/e"]], "nurse")
        assert by_name(store)["dicom/f"].person.id == "56"
        stored = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    assert [word for word in (b"Mia", b"1970-01-01", b"Ola") if word in stored] == [b"Ola"]
    assert len(list_backups(folder)) == 2
