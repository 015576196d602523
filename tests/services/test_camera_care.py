from dataclasses import replace

import numpy as np
from helpers import analysis, encoded, file_away, screen, write

from fundusdesk.analysis.dust import DustMemory
from fundusdesk.analysis.results import Dust, Spot
from fundusdesk.services import upkeep
from fundusdesk.services.camera_care import CameraCare
from fundusdesk.storage.dust import load_dust
from fundusdesk.storage.store import Store, list_backups, open_backup

CLEAN = analysis()
SPECKS = Dust(digest="", camera="A", spots=(Spot(0.5, 0.5, 0.01),) * 3)
DUSTY = replace(CLEAN, stages={**CLEAN.stages, "dust": SPECKS})
SHADING = np.zeros((64, 64), np.float32)


def notices(store, analyses, camera="A"):
    """Of one import."""
    with CameraCare(store) as care:
        care.memory().learn(camera, SHADING, "")
        return [notice.text for one in analyses for notice in care.note(one)]


def test_the_nurse_is_told_once_and_again_only_after_the_camera_has_been_clean(store):
    assert notices(store, [DUSTY] * 2) == []
    (told,) = notices(store, [DUSTY] * 9)
    assert "needs cleaning" in told
    assert notices(store, [CLEAN] * 20 + [DUSTY] * 9 + [CLEAN] * 20) == []
    assert notices(store, [CLEAN] * 30, camera="B") + notices(store, [DUSTY] * 9) == []
    assert notices(store, [CLEAN] * 30 + [DUSTY] * 9) == [told]


def test_dust_is_remembered_only_by_a_store_that_lasts(store):
    with Store(None) as passing:
        for each in (store, passing):
            notices(each, [CLEAN])
        assert [list(CameraCare(each).memory().cameras) for each in (store, passing)] == [["A"], []]


def test_erasing_drops_the_dust_from_the_store_its_backups_and_a_running_watch(store, tmp_path):
    photographs = file_away(store, tmp_path, {"1_L.jpg": CLEAN})
    notices(store, [CLEAN])
    upkeep.back_up(store)
    with CameraCare(store) as idle, CameraCare(store) as busy:
        list(idle.note(CLEAN))
        upkeep.erase(store, photographs, "nurse")
        assert busy.memory().cameras == {}
    with open_backup(*list_backups(store.folder)) as backup:
        assert load_dust(store) == load_dust(backup) == {}


def test_the_memory_is_told_whose_each_frame_is_and_skips_who_came_before(
    store, screeners, tmp_path, healthy, monkeypatch
):
    told = []
    notices(store, [CLEAN])
    monkeypatch.setattr(DustMemory, "learn", lambda *given: told.append(given[-1]))
    for number, name in enumerate(["P1/a.jpg", "P1/b.jpg", "P2/a.jpg"]):
        write(tmp_path / name, encoded(healthy, quality=90 + number))
    screen(store, screeners, tmp_path, rule="folder")
    for number, name in enumerate(["P1/c.jpg", "P3/a.jpg"]):
        write(tmp_path / name, encoded(healthy, quality=80 + number))
    screen(store, screeners, tmp_path, rule="folder")
    assert told == ["P1", "P1", "P2", "P3"]
