import os
import random
import signal
import sqlite3
import stat
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from helpers import all_exams, all_photographs, file_away, outcome

from fundusdesk.clinic.photographs import Review
from fundusdesk.errors import UserError
from fundusdesk.imaging.tags import Tags
from fundusdesk.storage import backups, database, edits
from fundusdesk.storage.database import DamagedStoreError
from fundusdesk.storage.settings import UserSettings
from fundusdesk.storage.store import STORE_FILE, Store

# Files photographs and grades them for ever, and prints each grade once it is saved.
GRADER = """
import itertools, sys
from pathlib import Path
from helpers import file_away, outcome
from fundusdesk.storage import edits
from fundusdesk.clinic import photographs as entries
from fundusdesk.storage import settings

store = settings.UserSettings().open_store()
for number in itertools.count():
    (photograph,) = file_away(store, Path(sys.argv[1]), {f"{number}_left.jpg": outcome()})
    edits.save_review(store, photograph, entries.Review(grade=number % 5), "grader")
    print(photograph.id, number % 5, flush=True)
"""


def start_grader(folder):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    return subprocess.Popen(
        [sys.executable, "-c", GRADER, folder], stdout=subprocess.PIPE, text=True, env=environment
    )


def test_two_instances_killed_at_random_lose_no_saved_grade(tmp_path):
    moments, saved = random.Random(0), {}
    for attempt in range(4):
        graders = [start_grader(tmp_path / f"{attempt}{name}") for name in "ab"]
        lines = [grader.stdout.readline() for grader in graders]
        for grader in graders:
            time.sleep(moments.uniform(0.02, 0.25))
            assert grader.poll() is None
            grader.kill()
            lines += grader.communicate()[0].splitlines(keepends=True)
        saved |= dict(map(int, line.split()) for line in lines if line.endswith("\n"))
        with UserSettings().open_store() as store:
            assert store.database.rows("PRAGMA integrity_check")[0][0] == "ok"
            assert {p.id: p.review.grade for p in store.photographs(list(saved))} == saved
    assert len(saved) >= 8


def test_a_new_store_waits_for_another_instance_that_is_making_it(tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / STORE_FILE, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        with monkeypatch.context() as hurried:
            hurried.setattr(database, "_BUSY_SECONDS", 0.05)
            with pytest.raises(UserError, match="Another FundusDesk"):
                Store(tmp_path)
        finishing = threading.Timer(0.2, other.rollback)
        finishing.start()
        with Store(tmp_path) as store:
            assert store.database.rows("PRAGMA journal_mode")[0][0] == "wal"
        finishing.join()


def test_screening_that_is_killed_keeps_what_it_had_and_finishes_next_time(classes):
    command = [sys.executable, "-m", "fundusdesk", "screen", classes, "--keep"]
    with UserSettings().open_store() as store:
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            while not all_photographs(store) and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(signal.SIGKILL)
        kept = all_photographs(store)
        assert kept
        assert all(store.copies.path(photograph.content_id).exists() for photograph in kept)
        subprocess.run(command, check=True, capture_output=True)
        assert len(all_photographs(store)) == 24


def test_a_full_disk_is_named_and_loses_nothing(store, tmp_path):
    (photograph,) = file_away(store, tmp_path, {"1_left.jpg": outcome()})
    edits.save_review(store, photograph, Review(grade=2), "grader")
    store.database.rows("PRAGMA max_page_count = 1")
    with pytest.raises(UserError, match="disk is full"):
        file_away(store, tmp_path, {f"{number}_left.jpg": outcome() for number in range(2, 200)})
    assert store.photograph(photograph.id).review.grade == 2
    assert all(exam.photographs for exam in all_exams(store))


@pytest.mark.parametrize("damage", [b"not a database" * 500, b""], ids=["overwritten", "emptied"])
def test_a_damaged_store_is_kept_aside_and_the_backup_restored(damage, tmp_path):
    settings = UserSettings()
    with settings.open_store() as store:
        file_away(store, tmp_path, {"1_left.jpg": outcome()})
        backups.back_up_daily(store)
    (settings.store_path / STORE_FILE).write_bytes(damage)
    with pytest.raises(DamagedStoreError):
        settings.open_store()
    aside, backup = backups.set_aside(settings.store_path)
    assert (aside / STORE_FILE).read_bytes() == damage
    assert backup is not None
    with settings.open_store() as store:
        assert len(all_photographs(store)) == 1


def test_damage_deep_in_the_store_spares_the_backup_and_is_met_at_the_next_start(tmp_path):
    settings = UserSettings()
    with settings.open_store() as store:
        file_away(store, tmp_path, {f"{number}_left.jpg": outcome() for number in range(60)})
        backups.back_up_daily(store)
    with (settings.store_path / STORE_FILE).open("r+b") as file:
        file.seek(-8192, os.SEEK_END)
        file.write(b"x" * 8192)
    with settings.open_store() as store, pytest.raises(DamagedStoreError):
        backups.back_up_daily(store, refresh=True)
    with pytest.raises(DamagedStoreError):
        settings.open_store()
    backups.set_aside(settings.store_path)
    with settings.open_store() as store:
        assert len(all_photographs(store)) == 60


def test_restoring_keeps_what_it_replaces(store, tmp_path):
    file_away(store, tmp_path, {"1_left.jpg": outcome()})
    backups.back_up_daily(store)
    (daily,) = backups.list_backups(store.folder)
    file_away(store, tmp_path, {"2_left.jpg": outcome()})
    backups.restore(store, daily, "nurse")
    assert len(all_photographs(store)) == 1
    backups.restore(
        store, next(b for b in backups.list_backups(store.folder) if b != daily), "nurse"
    )
    assert len(all_photographs(store)) == 2


def test_an_erased_patient_is_in_no_file(store, tmp_path):
    gone = outcome(tags=Tags("ID-ERASED", "NAME-ERASED", dicom=True))
    doomed, _ = file_away(store, tmp_path, {"FILE-ERASED.dcm": gone, "2_left.jpg": outcome()})
    edits.save_review(store, doomed, Review(grade=2, note="NOTE-ERASED"), "grader")
    backups.back_up_daily(store)
    backups.erase(store, [doomed], "nurse")
    assert [
        file.name
        for file in store.folder.rglob("*")
        if file.is_file() and b"ERASED" in file.read_bytes()
    ] == []
    assert [exam.person.patient for exam in all_exams(store)] == ["2"]


def test_records_are_private_unless_shared_with_a_group(tmp_path):
    for settings, others in ((UserSettings(), 0), (UserSettings(shared_folder=tmp_path), 0o060)):
        with settings.open_store() as store:
            file_away(store, tmp_path / "in", {"1_left.jpg": outcome()})
            backups.back_up_daily(store)
            modes = {
                stat.S_IMODE(path.stat().st_mode) & 0o067
                for path in [store.folder, *store.folder.rglob("*")]
            }
        assert modes == {others}


def test_an_older_store_is_migrated_and_a_newer_one_refused(tmp_path, monkeypatch):
    with UserSettings().open_store() as store:
        before = file_away(store, tmp_path, {"1_left.jpg": outcome()})
    with monkeypatch.context() as later:
        later.setattr(
            database, "MIGRATIONS", (*database.MIGRATIONS, "ALTER TABLE exams ADD ward TEXT")
        )
        with UserSettings().open_store() as store:
            assert all_photographs(store) == before
    with pytest.raises(UserError, match="newer"):
        UserSettings().open_store()
    with closing(sqlite3.connect(UserSettings().store_path / STORE_FILE)) as connection:
        assert connection.execute("SELECT ward FROM exams").fetchall() == [(None,)]
