from helpers import all_exams, all_photographs, analysis, file_away, screen, write

from fundusdesk.analysis.results import Landmarks, Point, Scores
from fundusdesk.storage.analyses import add_stage
from fundusdesk.storage.archive import grow_archive


def test_every_stage_comes_back_with_its_digest(store, screeners, tmp_path, diseased):
    (photograph,) = screen(store, screeners, write(tmp_path / "1_L.jpg", diseased))
    recalled = store.recall(photograph.content_id)
    assert {"quality", "scores", "heat"} <= set(recalled.stages)
    assert recalled.stages["scores"].digest == recalled.model.digest
    assert set(recalled.stages) - set(photograph.analysis.stages) == {"heat"}
    assert store.heat(photograph)["referable"].levels.any()


def test_a_stage_can_be_added_later_and_rewrites_nothing(store, tmp_path):
    (before,) = file_away(store, tmp_path, {"1_L.jpg": analysis()})
    landmarks = Landmarks(digest="later", fovea=Point(0.5, 0.4))
    add_stage(store, before.content_id, "landmarks", landmarks)
    add_stage(store, before.content_id, "scores", Scores(digest="later", probabilities={}))
    add_stage(store, before.content_id, "of a later release", landmarks)
    after = store.photograph(before.id)
    assert after.analysis.stages == {**before.analysis.stages, "landmarks": landmarks}
    assert after.verdict == before.verdict


def test_an_archive_for_timing_is_whole(store, screeners, tmp_path, diseased):
    screen(store, screeners, write(tmp_path / "1_L.jpg", diseased))
    grow_archive(store, 9)
    assert [len(exam.photographs) for exam in all_exams(store)] == [1, 2, 2, 2, 2, 2]
    last = all_photographs(store)[0]
    assert store.heat(last)
    assert store.copies.read(last, original_first=False)
