import pytest

from fundusdesk.progress import finish
from fundusdesk_trainer import cache
from fundusdesk_trainer.data.survey import survey_files

DAMAGE = {
    "no database": lambda whole: b"half a file",
    "cut short": lambda whole: whole[: len(whole) // 2],
    "a zeroed page": lambda whole: whole[:4096] + bytes(4096) + whole[8192:],
    "garbled rows": lambda whole: whole.replace(b'["", "', b"\xff" * 6),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_made_again(damage, classes, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)
    paths = sorted(classes.rglob("*.jpg"))
    right = finish(survey_files(paths))
    (file,) = tmp_path.iterdir()
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    for redone in (True, False):
        assert finish(survey_files(paths), (work := []).append) == right
        assert bool(work) == redone
