import numpy as np
import pytest
from safetensors.numpy import save_file

from fundusdesk.cli import run
from fundusdesk.models.card import FINDINGS
from fundusdesk.models.catalogue import BUNDLED_MODELS, find_model
from fundusdesk.models.model_file import ModelFile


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
        lines.append(",".join([str(path), split, "L", str(number % 2 * 4), *[others] * 7]))
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    return tmp_path / "labels.csv"


def test_the_bundle_is_built_and_never_replaced_by_a_worse_one(pool, tmp_path, capsys):
    def build(name, sign):
        start = write_warm_start(tmp_path / name, sign)
        assert (
            run(["bundle", str(pool), "--warm-start", str(start), "--out", str(tmp_path / "out")])
            == 0
        )
        return [
            ModelFile.open(tmp_path / "out" / f"{model}.safetensors") for model in BUNDLED_MODELS
        ]

    eff, den, fusion = build("good", 1)
    digests = [eff.digest, den.digest]
    assert [model.card.headline for model in (eff, den, fusion)] == [
        "Referable DR, AUROC 1.000"
    ] * 3
    assert len(eff.tensors("fingerprints.")["train"]) == 8
    assert np.array_equal(
        fusion.tensors("network.head.members.1.1.")["weight"],
        den.tensors("network.head.joint.1.")["weight"],
    )
    assert [model.digest for model in build("bad", -1)[:2]] == digests
    assert capsys.readouterr().err.count("Kept") == 2
