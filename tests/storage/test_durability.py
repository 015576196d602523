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
from helpers import all_exams, all_photographs, analysis, file_away, save_review

from fundusdesk.clinic.reviews import Review
from fundusdesk.errors import UserError
from fundusdesk.services import upkeep
from fundusdesk.storage import backups, database, permissions
from fundusdesk.storage.database import DamagedStoreError
from fundusdesk.storage.settings import UserSettings
from fundusdesk.storage.store import STORE_FILE, Store, list_backups

# Files photographs and grades them for ever, and prints each grade once it is saved.
GRADER = """
import itertools, sys
from pathlib import Path
from helpers import analysis, file_away, save_review
from fundusdesk.clinic.reviews import Review
from fundusdesk.storage import settings

store = settings.UserSettings().open_store()
for number in itertools.count():
    (photograph,) = file_away(store, Path(sys.argv[1]), {f"{number}_left.jpg": analysis()})
    save_review(store, photograph, Review(grade=number % 5), "grader")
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
    (photograph,) = file_away(store, tmp_path, {"1_left.jpg": analysis()})
    save_review(store, photograph, Review(grade=2), "grader")
    store.database.rows("PRAGMA max_page_count = 1")
    with pytest.raises(UserError, match="disk is full"):
        file_away(store, tmp_path, {f"{number}_left.jpg": analysis() for number in range(2, 200)})
    assert store.photograph(photograph.id).review.grade == 2
    assert all(exam.photographs for exam in all_exams(store))


@pytest.mark.parametrize("damage", [b"not a database" * 500, b""], ids=["overwritten", "emptied"])
def test_a_damaged_store_is_kept_aside_and_the_backup_restored(damage, tmp_path):
    settings = UserSettings()
    with settings.open_store() as store:
        file_away(store, tmp_path, {"1_left.jpg": analysis()})
        upkeep.back_up(store)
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
        file_away(store, tmp_path, {f"{number}_left.jpg": analysis() for number in range(60)})
        upkeep.back_up(store)
    with (settings.store_path / STORE_FILE).open("r+b") as file:
        file.seek(-8192, os.SEEK_END)
        file.write(b"x" * 8192)
    with settings.open_store() as store, pytest.raises(DamagedStoreError):
        upkeep.back_up(store, refresh=True)
    with pytest.raises(DamagedStoreError):
        settings.open_store()
    backups.set_aside(settings.store_path)
    with settings.open_store() as store:
        assert len(all_photographs(store)) == 60


def test_restoring_keeps_what_it_replaces(store, tmp_path):
    file_away(store, tmp_path, {"1_left.jpg": analysis()})
    upkeep.back_up(store)
    (daily,) = list_backups(store.folder)
    file_away(store, tmp_path, {"2_left.jpg": analysis()})
    upkeep.restore(store, daily, "nurse")
    assert len(all_photographs(store)) == 1
    upkeep.restore(store, next(b for b in list_backups(store.folder) if b != daily), "nurse")
    assert len(all_photographs(store)) == 2


def test_records_are_private_unless_shared_with_a_group(tmp_path):
    for settings, others in ((UserSettings(), 0), (UserSettings(shared_folder=tmp_path), 0o060)):
        with settings.open_store() as store:
            file_away(store, tmp_path / "in", {"1_left.jpg": analysis()})
            upkeep.back_up(store)
            modes = {
                stat.S_IMODE(path.stat().st_mode) & 0o067
                for path in [store.folder, *store.folder.rglob("*")]
            }
        assert modes == {others}


def test_no_folder_of_a_shared_store_is_made_with_the_mode_that_windows_takes_as_private(
    tmp_path, monkeypatch
):
    modes, mkdir = [], Path.mkdir

    def noting(path, mode=0o777, **options):
        modes.append(mode)
        mkdir(path, mode, **options)

    monkeypatch.setattr(Path, "mkdir", noting)
    permissions.make_store_folder(tmp_path / "shared", shared=True)
    permissions.make_folder(tmp_path / "shared" / "copies")
    assert [mode & 0o070 for mode in modes] == [0o070] * 2


def test_a_newer_store_is_refused_and_left_alone():
    with UserSettings().open_store() as store:
        store.database.rows("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="newer"):
        UserSettings().open_store()
    assert list_backups(UserSettings().store_path) == []


def test_settings_hold_a_folder_whose_name_is_not_unicode():
    folder = Path(os.fsdecode(b"/caf\xe9"))
    settings = UserSettings(device="cpu", naming={folder: "folder"}, recent=[folder])
    settings.save()
    assert UserSettings.load() == settings
