import numpy as np
import pytest
from drawn import lesion, outlined
from helpers import all_photographs, analysis, encoded, file_away, read_csv, write
from PIL import Image

from fundusdesk.analysis.outliner import Outliner
from fundusdesk.analysis.outlines import Corrections
from fundusdesk.analysis.results import Point
from fundusdesk.cli import run
from fundusdesk.services.outlines import correct_outlines, lacks_outlines

COUNTS = ("microaneurysms", "haemorrhages", "hard_exudates", "soft_exudates")


def screen(folder, *options):
    out = folder.parent / "out.csv"
    assert run([str(part) for part in ("screen", folder, "--out", out, *options)]) == 0
    return read_csv(out)


def test_each_fundus_photograph_gets_a_mask_of_its_whole_frame(
    tmp_path, healthy, diseased, monkeypatch
):
    bleeds = (lesion("haemorrhage", 0.75, 0.125), lesion("haemorrhage", 0.8, 0.4))
    drawn = outlined(analysis(), *bleeds, lesion("soft_exudate", 0.9, 0.3), disc=Point(0.6, 0.25))
    monkeypatch.setattr(Outliner, "lesions", lambda *_, **__: drawn.lesions)
    monkeypatch.setattr(Outliner, "disc", lambda *_, **__: drawn.disc)
    folder = tmp_path / "in"
    write(folder / "a" / "1.jpg", np.pad(diseased, ((0, 0), (900, 0), (0, 0))))
    write(folder / "grey.jpg", healthy[..., 1])
    seen, grey = screen(folder, "--outlines", tmp_path / "masks", "--overlays", tmp_path / "masks")
    assert sorted(path.name for path in (tmp_path / "masks").rglob("*.*")) == [
        "1_overlay.jpg",
        "1_overlay.png",
    ]
    with Image.open(tmp_path / "masks" / "a" / "1_overlay.png") as image:
        assert (image.mode, image.size) == ("L", (2048, 1024))
        mask = np.asarray(image)
    assert not mask[:, :1024].any()
    assert (mask[256, 1536], np.unique(mask).tolist()) == (2, [0, 2, 8, 16, 48])
    assert [seen[name] for name in COUNTS] == ["0", "2", "0", "1"]
    assert "Outlined: 2 haemorrhages" in seen["reason"]
    disc, cup = (np.ptp(np.nonzero(mask & bit)[0]) + 1 for bit in (16, 32))
    assert float(seen["cup_to_disc"]) == pytest.approx(cup / disc, abs=0.03)
    assert [grey[name] for name in ("cup_to_disc", *COUNTS)] == [""] * 5


def test_a_mask_replaces_no_input_and_is_never_taken_for_a_photograph(tmp_path, healthy, diseased):
    folder, own = tmp_path / "in", encoded(healthy, "PNG")
    write(folder / "1.jpg", diseased)
    write(folder / "1_overlay.png", own)
    screen(folder, "--outlines", folder)
    assert (folder / "1_overlay.png").read_bytes() == own
    masks = [row for row in screen(folder) if row["result"] == "not_fundus"]
    assert ["overlay" in row["reason"] for row in masks] == [True, True]


def test_keep_outlines_what_is_on_record_and_honours_corrections(tmp_path, store, healthy):
    folder = tmp_path / "in"
    write(folder / "1_L.jpg", healthy)
    write(folder / "2_L.jpg", healthy[::-1])
    drawn = outlined(
        analysis(), lesion("haemorrhage", 0.25, 0.25), lesion("haemorrhage", 0.5, 0.75)
    )
    _, corrected = file_away(store, folder, {"1_L.jpg": analysis(), "2_L.jpg": drawn})
    correct_outlines(store, corrected, Corrections(dismissed=(0,)), "Grader A")
    assert [row["haemorrhages"] for row in screen(folder, "--keep")] == ["", "1"]

    rows = screen(folder, "--keep", "--outlines", tmp_path / "masks")
    assert all(row[name].isdigit() for row in rows for name in COUNTS)
    assert not any(lacks_outlines(one.analysis) for one in all_photographs(store))
    with Image.open(tmp_path / "masks" / "2_L_overlay.png") as mask:
        assert [mask.getpixel(at) for at in ((512, 512), (1024, 1536))] == [0, 2]
