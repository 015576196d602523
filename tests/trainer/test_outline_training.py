import numpy as np
import pytest
import torch
from helpers import encoded, write
from marked import marked_discs, marked_lesions

from fundusdesk.cli import run
from fundusdesk.models.catalogue import bundled_path
from fundusdesk.models.model_file import ModelFile
from fundusdesk.progress import finish
from fundusdesk_trainer.outlines import lesion_examples, networks
from fundusdesk_trainer.outlines.disc_examples import marked_discs as read_discs

MARKED = {"lesions": marked_lesions, "disc": marked_discs}


@pytest.mark.parametrize("subject", MARKED)
def test_a_network_is_trained_from_masks_and_then_scored(subject, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(networks.Effort, "on", lambda *_: networks.Effort(0.01, 6, 1))
    folder, out = MARKED[subject](tmp_path / "data", ["train", "val"]), tmp_path / "new.safetensors"
    options = ["--out", out, "--device", "cpu"]
    assert run(["train-outlines", subject, *map(str, [folder, *options])]) == 0
    assert ModelFile.open(out).card.name == subject
    assert run(["evaluate-outlines", str(out), str(folder)]) == 0
    assert "Dice" in capsys.readouterr().out


@pytest.mark.parametrize(("subject", "figure"), [("lesions", "Haemorrhage"), ("disc", "Disc")])
def test_the_bundled_networks_match_drawn_masks(subject, figure, tmp_path, capsys):
    assert run(["evaluate-outlines", subject, str(MARKED[subject](tmp_path, ["val"]))]) == 0
    line = next(one for one in capsys.readouterr().out.splitlines() if f"{figure}, Dice" in one)
    assert float(line.split("Dice")[1].split()[0]) > 0.6


def test_patches_and_their_masks_are_cut_alike(tmp_path):
    torch.manual_seed(0)
    for examples in finish(
        lesion_examples.marked_examples(marked_lesions(tmp_path, ["train"]), "cpu")
    ):
        patches, masks, _ = examples.draw(12, 128)
        blood, exudate = (patches[:, 1][masks[:, kind] > 0.9].mean() for kind in (1, 2))
        assert exudate > 3 * blood


def test_a_disc_is_centred_at_a_third_of_its_view_wherever_it_lay(tmp_path):
    (discs,) = finish(read_discs(marked_discs(tmp_path, ["train"]), "cpu"))
    places = (discs.masks[0, 0] > 127).nonzero().numpy()
    assert places.mean(axis=0) == pytest.approx([95.5, 95.5], abs=1)
    assert np.ptp(places[:, 0]) == pytest.approx(63, abs=1)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (encoded(np.full((700, 700), 255, np.uint8), "PNG"), "must be 100 on the rim"),
        (encoded(np.zeros((300, 700), np.uint8), "PNG"), "another shape"),
        (b"text", "cannot be read"),
    ],
    ids=["levels", "shape", "damaged"],
)
def test_a_wrong_mask_is_refused_with_its_cause(mask, cause, tmp_path, capsys):
    write(marked_discs(tmp_path, ["val"]) / "0.png", mask)
    assert run(["evaluate-outlines", "disc", str(tmp_path)]) == 2
    assert cause in capsys.readouterr().err


def test_outline_networks_and_classifiers_are_not_taken_for_each_other(tmp_path, capsys):
    folder = str(marked_discs(tmp_path, ["val"]))
    assert run(["evaluate-outlines", str(bundled_path("eff")), folder]) == 2
    assert "draws no outlines" in capsys.readouterr().err
    options = ["--model", bundled_path("disc"), "--out", tmp_path / "results.csv"]
    assert run(["screen", folder, *map(str, options)]) == 2
    assert "is no classifier" in capsys.readouterr().err
