import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch

from fundusdesk.errors import UserError
from fundusdesk.models import catalogue
from fundusdesk.models.model_file import ModelFile, save_model
from fundusdesk.models.runners.encoders import encoders_of

FORMATS = Path(__file__).parents[1] / "formats"
GREY = torch.full((1, 3, 64, 64), 0.5)


@pytest.fixture
def fusion(tmp_path):
    return shutil.copytree(FORMATS / "model_version_2", tmp_path / "models") / "fusion.safetensors"


def resaved(source, path, checksum):
    """As today's release writes it, or as those before checksums did."""
    model = ModelFile.open(source)
    if checksum:
        save_model(path, model.card, model.network(), {})
    else:
        card = model.card.model_copy(update={"format_version": 1}).model_dump_json()
        safetensors.numpy.save_file(model.tensors(""), path, {"fundusdesk.card": card})
    return bytearray(path.read_bytes())


def refuses(path, content):
    path.write_bytes(content)
    with pytest.raises(UserError, match="damaged"):
        ModelFile.open(path).head()


def test_any_changed_byte_is_noticed(tmp_path):
    whole = resaved(FORMATS / "version_1/model.safetensors", path := tmp_path / "m", True)
    refuses(path, whole.replace(b'threshold\\": 0.3', b'threshold\\": 0.9'))
    for place in np.linspace(len(whole) // 10, len(whole) - 1, 20, dtype=int):
        refuses(path, whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])


@pytest.mark.parametrize("name", ["eff", "den"])
def test_a_file_without_a_checksum_is_refused_for_holes_but_not_for_dead_filters(name, tmp_path):
    whole = resaved(catalogue.bundled_path(name), path := tmp_path / "m", False)
    ModelFile.open(path).head()
    eighth = len(whole) // 8
    for start, filling in (
        (len(whole) - eighth, bytes(eighth)),
        (len(whole) - 8192, bytes(8192)),
        (4 * eighth, bytes(8192)),
        (5 * eighth, b"\xff" * 512),
        (6 * eighth, np.random.default_rng(0).bytes(512)),
    ):
        refuses(path, whole[:start] + filling + whole[start + len(filling) :])


def test_a_fusion_of_version_2_opens_with_its_members(fusion):
    """These files are never regenerated."""
    model = ModelFile.open(fusion)
    assert model.card.format_version == 2
    assert model.network()(GREY).item() == pytest.approx(-0.2857, abs=1e-4)
    members = [ModelFile.open(fusion.with_stem(name)) for name in ("first", "second")]
    assert [e.key for e in encoders_of(model)] == [encoders_of(m)[0].key for m in members]


def test_a_fusion_holds_no_encoder_and_outlives_a_change_to_its_members_card(fusion):
    model = ModelFile.open(fusion)
    first, second = (ModelFile.open(fusion.with_stem(name)) for name in ("first", "second"))
    saved = save_model(fusion.with_stem("new"), model.card, model.network(), {}, [first, second])
    assert saved.path.stat().st_size < first.path.stat().st_size / 5
    save_model(first.path, first.card.model_copy(update={"terms": "New."}), first.network(), {})
    assert torch.equal(ModelFile.open(saved.path).network()(GREY), model.network()(GREY))
    with pytest.raises(ValueError, match="does not hold encoder 0"):
        save_model(saved.path, model.card, model.network(), {}, [second, first])


def test_an_added_fusion_stands_alone_in_the_version_that_all_read(fusion):
    assert [catalogue.add_model(fusion), catalogue.add_model(fusion)] == ["fusion", "fusion"]
    shutil.rmtree(fusion.parent)
    added = catalogue.find_model("fusion")
    assert added.card.format_version == 1
    assert added.network()(GREY).item() == pytest.approx(-0.2857, abs=1e-4)


def test_a_fusion_refuses_a_member_that_is_another_or_absent(fusion):
    shutil.copy(fusion.with_stem("first"), fusion.with_stem("second"))
    with pytest.raises(UserError, match="not the one"):
        ModelFile.open(fusion).head()
    fusion.with_stem("second").unlink()
    with pytest.raises(UserError, match=r"needs second\.safetensors"):
        ModelFile.open(fusion).head()
