from contextlib import closing

import numpy as np
import pytest
import torch
from helpers import encoded, screened
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

from fundusdesk.folders import cache_folder
from fundusdesk.imaging.field import load_field
from fundusdesk.models.card import Architecture, Card, Output, Preprocessing
from fundusdesk.models.catalogue import BUNDLED_MODELS, find_model
from fundusdesk.models.model_file import save_model
from fundusdesk.models.network import Network
from fundusdesk.models.probabilities import probabilities_of
from fundusdesk.screening import gpu_runner
from fundusdesk.screening.encoders import encoders_of, open_runner
from fundusdesk.screening.explain import explain_with
from fundusdesk.screening.gradcam import logits_and_cams
from fundusdesk.screening.screener import Screener
from fundusdesk.workers import map_ahead


def as_batch(pixels):
    return torch.tensor(load_field(encoded(pixels, "BMP"), 448).pixels).permute(2, 0, 1)[None] / 255


def tiny_model(path, head="linear", **card):
    torch.manual_seed(0)
    architecture = Architecture(encoders=["test_efficientnet"], widths=[256], head=head)
    card = Card(
        name="tiny",
        architecture=architecture,
        preprocessing=Preprocessing(size=128),
        **{"outputs": [Output(name="glaucoma")]} | card,
    )
    return save_model(path, card, Network(card), {})


@pytest.mark.parametrize("name", BUNDLED_MODELS)
def test_the_fast_path_agrees_with_plain_pytorch(name, healthy, diseased):
    model = find_model(name)
    network = model.network()
    with Screener(model) as screener, torch.no_grad():
        for pixels, result in ((healthy, "routine"), (diseased, "refer")):
            outcome = screened(screener, pixels)
            plain = probabilities_of(model.card, network(as_batch(pixels)).numpy())[0]
            assert list(outcome.probabilities.values()) == pytest.approx(plain, abs=0.01)
            assert outcome.verdict.result == result


@pytest.mark.parametrize("head", ["bundled", "dense", "branch"])
def test_heat_maps_equal_the_grad_cam_packages(head, diseased, tmp_path):
    model = find_model("eff") if head == "bundled" else tiny_model(tmp_path / "m", head)
    network, image, outputs = model.network(), as_batch(diseased), len(model.card.outputs)
    maps = [stack[0].detach() for stack in network.feature_maps(image)]
    ours = logits_and_cams(network.head, outputs, maps)[1] / maps[0][0].numel()
    with GradCAM(network, list(network.encoders)) as cam:
        for output in range(min(outputs, 5)):
            cam(image, [ClassifierOutputTarget(output)])
            held = cam.activations_and_grads
            theirs = cam.get_cam_image(
                image, None, None, held.activations[0].numpy(), held.gradients[0].numpy()
            )
            assert np.abs(ours[output].numpy() - theirs[0]).max() <= 1e-4 * np.abs(theirs).max()


def test_a_fusions_branches_add_up_to_its_logit(diseased):
    network = find_model("eff+den").network()
    with torch.no_grad():
        maps = [stack[0] for stack in network.feature_maps(as_batch(diseased))]
        logits, cams = logits_and_cams(network.head, 12, maps)
        assert torch.allclose(
            cams.mean(dim=(1, 2)) + network.head(torch.zeros(1, 2304))[0], logits, atol=1e-3
        )


@pytest.mark.parametrize("method", ["Grad-CAM++", "HiResCAM", "LayerCAM"])
def test_other_methods_are_drawn_at_the_photographs_own_strength(method, diseased):
    assert (
        90
        <= explain_with(method, find_model("eff"), encoded(diseased), "dr", 100).levels.max()
        <= 100
    )


def test_a_model_without_dr_or_quality_borrows_them(tmp_path, healthy, diseased):
    outputs = [Output(name="glaucoma", shift=-50), Output(name="normal", healthy=True)]
    with Screener(tiny_model(tmp_path / "m", activation="softmax", outputs=outputs)) as screener:
        results = [
            screened(screener, p).verdict.result
            for p in (healthy, diseased, healthy // 12, healthy[..., 0])
        ]
    assert results == ["routine", "refer", "ungradable", "not_fundus"]


def test_a_damaged_export_is_made_again(tmp_path, healthy):
    source = encoders_of(tiny_model(tmp_path / "m"))[0]
    before = open_runner(source, "cpu", print)(healthy[:128, :128])
    next(cache_folder().rglob(f"{source.key}*")).write_bytes(b"half a file")
    assert np.array_equal(open_runner(source, "cpu", print)(healthy[:128, :128]), before)


@pytest.mark.parametrize(
    ("room", "failure", "said"),
    [
        (99, "", None),
        (2, "CUDA out of memory", "short of memory"),
        (0, "CUDA out of memory", "taken over"),
        (0, "no kernel image", "taken over"),
    ],
)
def test_a_failing_gpu_loses_no_photograph_and_mixes_none_up(
    room, failure, said, tmp_path, monkeypatch
):
    """The batching and its fallbacks, with the processor standing in for a card."""

    class SmallCard(gpu_runner.Accelerated):
        def __call__(self, batch):
            if len(batch) > room:
                raise RuntimeError(failure)
            return super().__call__(batch)

    monkeypatch.setattr(gpu_runner, "Accelerated", SmallCard)
    source, notices = encoders_of(tiny_model(tmp_path / "m"))[0], []
    pictures = list(np.random.default_rng(0).integers(0, 255, (24, 128, 128, 3), np.uint8))
    with closing(gpu_runner.GpuRunner(source, "cpu", notices.append)) as runner:
        maps = list(map_ahead(runner, pictures, 12))
    expected = source.module()(torch.tensor(np.stack(pictures))).detach().numpy()
    assert np.allclose(maps, expected, atol=1e-4 * np.abs(expected).max())
    assert said in notices[-1] if said else not notices
