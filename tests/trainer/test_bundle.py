from functools import partial
from pathlib import Path

import numpy as np
import pytest
from marked import marked_discs, marked_lesions
from safetensors.numpy import save_file
from scipy.special import expit, logit

from fundusdesk.checks import specimens
from fundusdesk.cli import run
from fundusdesk.imaging.reading import encode_jpeg
from fundusdesk.models.card import FINDINGS, REFERRED_FINDINGS
from fundusdesk.models.catalogue import BUNDLED_FOLDER, BUNDLED_MODELS, bundled_path, find_model
from fundusdesk.models.model_file import ModelFile
from fundusdesk.progress import finish
from fundusdesk_trainer.bundle import build
from fundusdesk_trainer.bundle.figures_page import figures_page
from fundusdesk_trainer.bundle.fine_tuning import Plan
from fundusdesk_trainer.bundle.quality.build import Effort
from fundusdesk_trainer.bundle.shared_data import OUTPUTS, load_labelled, with_assumed_negatives
from fundusdesk_trainer.bundle.signs import Measured, with_signs
from fundusdesk_trainer.bundle.starts import WARM_OUTPUTS
from fundusdesk_trainer.bundle.succession import refer_alike
from fundusdesk_trainer.bundle.targets import targets_of
from fundusdesk_trainer.bundle.thresholds import reached_by_share
from fundusdesk_trainer.bundle.views import Views

TOY_PLAN = Plan(views=dict.fromkeys(("camera", "acute", "damaged", "disc"), 1), passes=1)
TOY_GATE = Effort(steps=(1,), each=2, pretrained=False)


def write_table(folder, header, rows, first=0):
    """Every other eye has drawn lesions."""
    folder.mkdir(parents=True)
    for number in range(len(rows)):
        pixels = specimens.retina(448, 25 * (first + number))
        content = encode_jpeg(specimens.with_lesions(pixels, number) if number % 2 else pixels)
        (folder / f"{number}.jpg").write_bytes(content)
    lines = [f"image,{header}", *(f"{number}.jpg,{row}" for number, row in enumerate(rows))]
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


@pytest.fixture
def pool(tmp_path):
    def labels(sick):
        return ",".join([str(4 * sick), "1", *[str(sick)] * len(FINDINGS)])

    header = f"dr_grade,gradable,{','.join(FINDINGS)}"
    splits = ["train"] * 4 + ["val"] * 2 + ["test"] * 2
    marks = [f"b,{split},0.16,0.455,0.5,0.495" for split in ("train", "val", "test")]
    write_table(tmp_path / "outside", f"source,{header}", [f"c,{labels(n)}" for n in (0, 1)], 9)
    write_table(
        tmp_path / "outlines/landmarks", "source,split,disc_x,disc_y,fovea_x,fovea_y", marks
    )
    rows = [f"a,{split},{labels(number % 2)}" for number, split in enumerate(splits)]
    return write_table(tmp_path / "pool", f"source,split,{header}", rows)


@pytest.fixture
def warm_start(tmp_path):
    """The bundled eff, in the warm start's format."""
    eff = find_model("eff")
    rows = [eff.card.output_names.index(name) for name in WARM_OUTPUTS]
    layer = {f"outputs.{n}": v[rows] for n, v in eff.tensors("network.head.joint.1.").items()}
    (folder := tmp_path / "warm").mkdir()
    save_file(
        eff.tensors("network.encoders.0.model.") | layer, folder / "efficientnet_b0.safetensors"
    )
    return folder


def test_a_stopped_build_goes_on_and_makes_all_that_ships(pool, warm_start, tmp_path, monkeypatch):
    runs, out = tmp_path / "runs", tmp_path / "out"
    runs.mkdir()
    for name in ("lesions", "disc"):  # their training has tests of its own
        bundled_path(name, runs).write_bytes(bundled_path(name).read_bytes())
    marked_lesions(tmp_path / "outlines/lesions", ["val"])
    marked_discs(tmp_path / "outlines/discs", ["val"])
    toy = partial(build.build_bundle, plan=TOY_PLAN, effort=TOY_GATE)
    stopped = toy(pool.parent, warm_start, runs, out, "cpu")
    next(event for event in stopped if "Training eff" in str(event))
    stopped.close()
    assert not out.exists()
    (trained,) = runs.glob("tail *")
    stamp = trained.stat().st_mtime_ns

    # One step leaves the gate too raw to pass a photograph, so the rest is measured with ours.
    bundled_path("quality", runs / "staged").write_bytes(bundled_path("quality").read_bytes())
    monkeypatch.setattr(build, "build_quality_gate", lambda *_: iter(()))
    monkeypatch.setattr(build, "build_bundle", toy)
    options = ["--warm-start", warm_start, "--runs", runs, "--out", out]
    assert run(["bundle", str(pool), *map(str, options)]) == 0
    assert trained.stat().st_mtime_ns == stamp
    assert {path.name for path in out.iterdir()} == {path.name for path in BUNDLED_FOLDER.iterdir()}
    eff, den, fusion = (ModelFile.open(bundled_path(name, out)) for name in BUNDLED_MODELS)
    for model in (eff, den, fusion):
        assert model.card.output_names == OUTPUTS
        assert model.card.headline == "Referable DR, AUROC 1.000"
        assert {o.name for o in model.card.outputs if o.confident} == set(REFERRED_FINDINGS)
        assert len(model.tensors("fingerprints.")["train"]) == 4
    assert np.array_equal(
        fusion.tensors("network.head.members.1.1.")["weight"],
        den.tensors("network.head.joint.1.")["weight"],
    )


def test_a_combination_is_kept_only_if_it_gains_on_the_outside_cameras(tmp_path):
    rows = [f"a,{4 * sick},{sick}" for sick in (0, 1) * 3]
    dataset = finish(load_labelled(write_table(tmp_path / "p", "source,dr_grade,glaucoma", rows)))
    sick = dataset.labels.targets[:, OUTPUTS.index("glaucoma")]

    def measured(cups):
        lesions = [dict.fromkeys(("red_lesions", "haemorrhages", "exudates"), 3 * s) for s in sick]
        signs = [
            {**own, "cup": c, "glaucomatous_disc": c} for own, c in zip(lesions, cups, strict=True)
        ]
        return Measured(dataset, np.full((len(sick), len(OUTPUTS)), 0.3), signs)

    plain = find_model("eff").card
    outputs = tuple(output.model_copy(update={"signs": {}}) for output in plain.outputs)
    plain = plain.model_copy(update={"outputs": outputs})
    card = finish(with_signs(plain, measured(sick), measured(1 - sick)))
    assert [output.name for output in card.outputs if output.signs] == ["referable"]


def test_the_bundled_files_stay_under_50_megabytes():
    assert sum(path.stat().st_size for path in BUNDLED_FOLDER.iterdir()) < 50e6


def test_the_manual_has_the_figures_of_the_cards():
    assert (Path(__file__).parents[2] / "docs/figures.md").read_text("utf-8") == figures_page()


def test_a_large_camera_counts_for_no_more_than_a_small_one():
    scores = np.concatenate([np.full(900, 0.8), np.linspace(0.1, 0.199, 100)])
    cameras = ["large"] * 900 + ["small"] * 100
    assert reached_by_share(scores, cameras, 0.75) == pytest.approx(0.15, abs=0.002)


def test_only_a_source_that_did_not_look_is_assumed_to_lack_a_finding(tmp_path):
    rows = ["looked,0,1", "looked,0,", "other,0,", "other,2,", "other,4,"]
    table = write_table(tmp_path / "pool", "source,dr_grade,detachment", rows)
    assumed = with_assumed_negatives(finish(load_labelled(table))).labels.targets
    detachment, oedema = (assumed[:, OUTPUTS.index(name)] for name in ("detachment", "oedema"))
    assert np.array_equal(detachment, [1, np.nan, 0, 0, np.nan], equal_nan=True)
    assert np.array_equal(oedema, [np.nan, 0, 0, np.nan, np.nan], equal_nan=True)


def test_a_damaged_view_is_ungradable_and_may_hide_disease_but_not_make_it_up():
    labels = np.full((1, len(OUTPUTS)), np.nan)
    teacher = np.array([[logit(0.9 if name == "referable" else 0.01) for name in OUTPUTS]])

    def wanted(kind):
        views = Views(kind, np.array([0]), np.array([True]), [])
        targets, weights = targets_of(views, labels, teacher)
        return {
            n: round(float(t), 2) for n, t, w in zip(OUTPUTS, *targets, *weights, strict=True) if w
        }

    camera, damaged = wanted("camera"), wanted("damaged")
    assert set(camera) == set(WARM_OUTPUTS)
    assert (camera["referable"], camera["right_eye"]) == (0.9, 0.99)
    assert (damaged["gradable"], damaged["glaucoma"]) == (0, 0.01)
    assert not {"referable", "cataract"} & set(damaged)


def test_a_clinics_threshold_carries_over_only_to_a_model_that_refers_alike():
    random = np.random.default_rng(0)
    logits = random.normal(-1, 3, 5000)
    retrained, bolder = logits + random.normal(0, 0.3, 5000), logits + 0.7
    others = (retrained, bolder, random.permutation(logits))
    assert [refer_alike(expit(logits), expit(other)) for other in others] == [True, False, False]
