import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from scipy.special import expit

from fundusdesk.cli import run
from fundusdesk.models.card import FINDINGS
from fundusdesk.models.catalogue import BUNDLED_MODELS, find_model
from fundusdesk.models.model_file import ModelFile
from fundusdesk.progress import finish
from fundusdesk_trainer.bundle import starts
from fundusdesk_trainer.bundle.damage_lesson import discount_damage
from fundusdesk_trainer.bundle.disc_lesson import teach_glaucoma
from fundusdesk_trainer.bundle.succession import refer_alike
from fundusdesk_trainer.data.dataset import load_dataset
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.tasks import Task


def write_warm_start(folder, sign):
    """The bundled encoders in the warm start's format. A negative sign gets DR backwards."""
    folder.mkdir()
    for model in map(find_model, ("eff", "den")):
        layer = {
            f"outputs.{name}": sign * v
            for name, v in model.tensors("network.head.joint.1.").items()
        }
        encoder = model.tensors("network.encoders.0.model.")
        save_file(encoder | layer, folder / f"{model.card.architecture.encoders[0]}.safetensors")
    return folder


@pytest.fixture
def pool(classes, tmp_path):
    lines = [f"image,split,eye,dr_grade,gradable,{','.join(FINDINGS)}"]
    for path in classes.glob("*/*.jpg"):
        number = int(path.stem)
        split, others = ("train", "val", "test")[number // 8], str(number // 2 % 2)
        lines.append(
            ",".join([str(path), split, "LR"[number // 4 % 2], str(number % 2 * 4), *[others] * 7])
        )
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    return tmp_path / "labels.csv"


def test_the_bundle_is_built_and_never_replaced_by_a_worse_one(
    pool, weights, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(starts, "_DISC_TEACHERS", ["test_efficientnet"])

    def build(name, sign, *options):
        start = write_warm_start(tmp_path / name, sign)
        assert (
            run(
                [
                    "bundle",
                    str(pool),
                    "--warm-start",
                    str(start),
                    "--out",
                    str(tmp_path / "out"),
                    *options,
                ]
            )
            == 0
        )
        return [
            ModelFile.open(tmp_path / "out" / f"{model}.safetensors") for model in BUNDLED_MODELS
        ]

    school = ("--runs", str(tmp_path / "runs"), "--weights", str(weights), "--set", "epochs=1")
    eff, den, fusion = build("good", 1, *school)
    assert "simulated cameras" in eff.card.method
    teacher = ModelFile.open(next(tmp_path.glob("runs/disc*/model.safetensors"))).card
    assert (teacher.preprocessing.crop, teacher.output_names) == ("disc", ["glaucoma"])
    assert len(list(tmp_path.glob("out/*.onnx"))) == 2
    digests = [eff.digest, den.digest, fusion.digest]
    assert [model.card.headline for model in (eff, den, fusion)] == [
        "Referable DR, AUROC 1.000"
    ] * 3
    assert len(eff.tensors("fingerprints.")["train"]) == 8
    assert np.array_equal(
        fusion.tensors("network.head.members.1.1.")["weight"],
        den.tensors("network.head.joint.1.")["weight"],
    )
    *singles, rejoined = build("bad", -1)
    assert [model.digest for model in singles] == digests[:2]
    assert capsys.readouterr().err.count("Kept") == 2
    assert rejoined.card.refers_like == (digests[2],)


def test_a_clinics_threshold_carries_over_only_to_a_model_that_refers_alike():
    random = np.random.default_rng(0)
    logits = random.normal(-1, 3, 5000)
    retrained, bolder = logits + random.normal(0, 0.3, 5000), logits + 0.7
    others = (retrained, bolder, random.permutation(logits))
    assert [refer_alike(expit(logits), expit(other)) for other in others] == [True, False, False]


def test_damage_stops_looking_like_disease_and_clean_scores_stay():
    random = np.random.default_rng(0)
    clean = random.normal(size=(800, 2)) * [1, 0.2]
    damaged = clean[:200] + np.array([0, 4])
    layer = torch.nn.Linear(2, 3)
    layer.weight.data[:], layer.bias.data[:] = 1, 0
    discount_damage(layer, ["referable", "cataract", "gradable"], clean, clean[:200], damaged)
    assert layer.weight[0].tolist() == pytest.approx([1, 0], abs=0.06)
    assert layer.weight[1:].tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_disc_lesson_is_kept_only_if_val_gains(sign, pool):
    val = finish(load_dataset([SourceSpec(path=pool)], Task(kind="findings")))
    column, random = val.labels.outputs.index("glaucoma"), np.random.default_rng(0)
    on_train = random.normal(size=(500, 2)).astype(np.float32)
    on_val = np.column_stack([random.normal(size=len(val)), 3 * val.labels.targets[:, column]])
    layer = torch.nn.Linear(2, len(val.labels.outputs))
    layer.weight.data[:] = before = torch.tensor([1.0, 0])
    assert teach_glaucoma(layer, sign * 7 * on_train[:, 1], on_train, val, on_val) == (sign > 0)
    assert layer.weight[column].tolist() == pytest.approx(
        [0.3, 0.7] if sign > 0 else [1, 0], abs=0.05
    )
    assert torch.equal(layer.weight[column + 1], before)
