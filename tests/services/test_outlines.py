import threading
from dataclasses import replace

import pytest
from drawn import DISC, circle, lesion, outlined
from helpers import analysis, file_away, screen, write

from fundusdesk.analysis.outlines import Corrections
from fundusdesk.analysis.screener import Screener
from fundusdesk.errors import UserError
from fundusdesk.progress import finish
from fundusdesk.reports.record_wording import change_texts
from fundusdesk.services import upkeep
from fundusdesk.services.outlines import add_outlines, correct_outlines, lacks_outlines
from fundusdesk.storage.history import history_of
from fundusdesk.storage.settings import UserSettings
from fundusdesk.storage.store import list_backups

TWO_BLEEDS = outlined(analysis(), lesion("haemorrhage", 0.3, 0.3), lesion("haemorrhage", 0.6, 0.7))


def outline(store, screeners, photographs):
    ids = [photograph.id for photograph in photographs]
    finish(add_outlines(store, UserSettings(device="cpu"), screeners, ids))
    return list(store.photographs(ids))


def test_an_old_photograph_gains_outlines_and_keeps_its_result(
    store, screeners, tmp_path, diseased
):
    write(tmp_path / "1_L.jpg", diseased)
    before = file_away(store, tmp_path, {"1_L.jpg": analysis(), "lost.jpg": analysis()})
    old, lost = outline(store, screeners, before)
    assert not lacks_outlines(old.analysis)
    assert old.outlines.fovea
    assert (old.verdict, old.verdict.result) == (before[0].verdict, "routine")
    assert old.analysis.probabilities == before[0].analysis.probabilities
    assert lost.outlines.counts is None


def test_outlines_on_record_are_not_made_again(store, screeners, tmp_path, healthy, monkeypatch):
    write(tmp_path / "1_L.jpg", healthy)
    before = file_away(store, tmp_path, {"1_L.jpg": TWO_BLEEDS})
    monkeypatch.setattr(Screener, "outline", pytest.fail)
    assert outline(store, screeners, before)[0].outlines.counts["haemorrhage"] == 2


def test_a_batch_waits_for_the_photograph_that_someone_has_opened(
    store, screeners, screener, tmp_path, healthy
):
    path, done = write(tmp_path / "1_L.jpg", healthy), []
    batch = threading.Thread(target=lambda: done.extend(screen(store, screeners, path)))
    with screeners.ahead_of_batches():
        batch.start()
        batch.join(0.7)
        assert not done
    batch.join()
    assert len(done) == 1


def test_a_correction_is_kept_beside_the_model_s_outlines_with_its_history(store, tmp_path):
    (seen,) = file_away(store, tmp_path, {"1_L.jpg": TWO_BLEEDS})
    corrections = Corrections((0,), circle(*DISC, 0.05), circle(*DISC, 0.04))
    correct_outlines(store, seen, corrections, "Grader A")
    now = store.photograph(seen.id)
    assert (now.corrections, now.analysis, now.verdict) == (
        corrections,
        seen.analysis,
        seen.verdict,
    )
    change = history_of(store, now)[-1]
    _, before, after = change_texts(change, now)
    assert change.who == "Grader A"
    assert ("2 haemorrhages" in before, "0.40" in before) == (True, True)
    assert ("1 haemorrhage " in after, "0.80" in after) == (True, True)

    with pytest.raises(UserError, match="another window"):
        correct_outlines(store, seen, replace(corrections, dismissed=(1,)), "Grader B")
    assert store.photograph(seen.id).corrections == corrections


def test_corrections_are_backed_up_and_go_with_a_deleted_patient(store, tmp_path):
    (seen,) = file_away(store, tmp_path, {"1_L.jpg": TWO_BLEEDS})
    corrections = Corrections(disc=circle(*DISC, 0.05), cup=circle(0.7654321, 0.5, 0.02))
    correct_outlines(store, seen, corrections, "Grader A")
    upkeep.back_up(store, refresh=True)
    correct_outlines(store, store.photograph(seen.id), Corrections(), "Grader A")
    upkeep.restore(store, list_backups(store.folder)[0], "nurse")
    assert store.photograph(seen.id).corrections == corrections

    def holders():
        files = (path for path in store.folder.rglob("*") if path.is_file())
        return [path for path in files if b"0.7654321" in path.read_bytes()]

    assert holders()
    upkeep.erase(store, [store.photograph(seen.id)], "nurse")
    assert not holders()
