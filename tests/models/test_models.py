import json

import numpy as np
import pytest
import safetensors.numpy
import torch

from fundusdesk.errors import UserError
from fundusdesk.models import catalogue
from fundusdesk.models.card import DR_LEVELS, FINDINGS, Architecture, Card, Output, Preprocessing
from fundusdesk.models.model_file import ModelFile, save_model
from fundusdesk.models.network import Encoder, Network
from fundusdesk.models.probabilities import probabilities_of
from fundusdesk.models.tangent import tangent_of

TINY = ("test_efficientnet", "test_resnet")


def tiny(names=TINY, **architecture):
    encoders = [Encoder(name, 64) for name in names]
    card = Card(
        name="tiny",
        architecture=Architecture(
            encoders=names, widths=[e.width for e in encoders], **architecture
        ),
        preprocessing=Preprocessing(size=64),
        outputs=[Output(name="a"), Output(name="b")],
    )
    return card, Network(card, encoders).eval()


@pytest.mark.parametrize("fusion", ["feature", "logit", "hybrid"])
@pytest.mark.parametrize("head", ["linear", "dense", "branch"])
def test_a_saved_model_reloads_with_its_card_and_its_answers(head, fusion, tmp_path):
    card, network = tiny(head=head, fusion=fusion)
    save_model(tmp_path / "m", card, network, {})
    model, images = ModelFile.open(tmp_path / "m"), torch.rand(2, 3, 64, 64)
    assert model.card == card
    assert torch.allclose(model.network()(images), network(images), atol=5e-3)

    pooled = network.features(images).detach()
    weight, bias = tangent_of(model)(pooled[0].numpy())
    assert np.allclose(
        weight @ pooled[0].numpy() + bias, model.head()(pooled)[0].detach(), atol=1e-5
    )


def test_logit_fusion_is_the_weighted_mean_of_its_members():
    card, network = tiny(fusion="logit", member_weights=(3, 1))
    features = torch.rand(4, sum(card.architecture.widths))
    first, second = (
        m(part)
        for m, part in zip(
            network.head.members, features.split(card.architecture.widths, 1), strict=True
        )
    )
    assert torch.allclose(network.head(features), 0.75 * first + 0.25 * second, atol=1e-6)


@pytest.mark.parametrize("name", ["test_vit", "test_convnext"])
def test_any_timm_encoder_gives_a_feature_map(name):
    encoder = Encoder(name, 64)
    assert encoder(torch.rand(2, 3, 64, 64)).shape[:2] == (2, encoder.width)


def test_bundled_models_are_small_complete_and_credited():
    models = catalogue.list_models()
    assert list(models) == ["eff", "den", "eff+den"]
    assert sum(model.path.stat().st_size for model in models.values()) < 60e6
    for model in models.values():
        card = model.card
        assert set(card.output_names) >= {*DR_LEVELS, *FINDINGS}
        assert [o.name for o in card.outputs if o.experimental and o.val_auroc >= 0.85] == []
        assert all(source.credit for source in card.data)
        assert "non-commercial" in card.terms
        assert card.figures


def test_no_grade_is_likelier_than_a_milder_one():
    card = catalogue.find_model("eff").card
    levels = probabilities_of(
        card, np.random.default_rng(0).normal(0, 4, (200, len(card.outputs)))
    )[:, :4]
    assert (np.diff(levels) <= 0).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer"),
        ({"outputs": []}, "not a FundusDesk model"),
        (
            {"architecture": {"encoders": ["hf-hub:someone/model"], "widths": [8]}},
            "not a FundusDesk model",
        ),
    ],
)
def test_a_bad_card_is_refused(change, message, tmp_path):
    fields = tiny()[0].model_dump() | change
    safetensors.numpy.save_file(
        {"x": np.zeros(1)}, tmp_path / "m", {"fundusdesk.card": json.dumps(fields)}
    )
    with pytest.raises(UserError, match=message):
        ModelFile.open(tmp_path / "m")


def test_a_pickle_is_not_a_model(tmp_path):
    torch.save({"weights": torch.zeros(1)}, tmp_path / "model.pt")
    with pytest.raises(UserError, match="not a FundusDesk model"):
        catalogue.find_model(str(tmp_path / "model.pt"))


def test_an_added_model_never_replaces_another_or_leaves_the_models_folder(tmp_path):
    names = []
    for name in ("eff", "eff", "../../x"):
        card, network = tiny()
        save_model(tmp_path / "m", card.model_copy(update={"name": name}), network, {})
        names.append(catalogue.add_model(tmp_path / "m"))
    assert names == ["eff 2", "eff 3", "_x"]
    catalogue.remove_model("eff 2")
    assert list(catalogue.list_models())[3:] == ["_x", "eff 3"]
    with pytest.raises(UserError):
        catalogue.remove_model("eff")
