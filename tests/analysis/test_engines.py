import platform
from collections import Counter

import cv2
import numpy as np
import onnx
import pytest
import torch
from helpers import encoded, screened
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

from fundusdesk.analysis.explain import explain_with
from fundusdesk.analysis.gradcam import grad_cam
from fundusdesk.analysis.screener import Screener
from fundusdesk.folders import cache_folder
from fundusdesk.imaging.field import load_field
from fundusdesk.models.card import Architecture, Card, Output, Preprocessing
from fundusdesk.models.catalogue import BUNDLED_MODELS, find_model
from fundusdesk.models.model_file import save_model
from fundusdesk.models.network import Network
from fundusdesk.models.probabilities import probabilities_of
from fundusdesk.models.runners import graph
from fundusdesk.models.runners.cpu_runner import OnnxRunner
from fundusdesk.models.runners.devices import open_runner
from fundusdesk.models.runners.encoders import encoders_of
from fundusdesk.models.tangent import tangent_of


def as_batch(pixels):
    return torch.tensor(load_field(encoded(pixels, "BMP"), 448).pixels).permute(2, 0, 1)[None] / 255


def tiny_model(path, head="linear", **card):
    torch.manual_seed(0)
    architecture = Architecture(encoders=["test_efficientnet"], widths=[256], head=head)
    card = Card(
        name="tiny",
        architecture=architecture,
        **{"outputs": [Output(name="glaucoma")], "preprocessing": Preprocessing(size=128)} | card,
    )
    return save_model(path, card, Network(card), {})


@pytest.mark.parametrize("name", BUNDLED_MODELS)
def test_the_fast_path_agrees_with_plain_pytorch(name, healthy, diseased):
    model = find_model(name)
    network = model.network()
    with Screener(model) as its_screener, torch.no_grad():
        for pixels, result in ((healthy, "routine"), (diseased, "refer")):
            outcome = screened(its_screener, pixels)
            plain = probabilities_of(model.card, network(as_batch(pixels)).numpy())[0]
            expected = dict(zip(model.card.output_names, plain, strict=True))
            own = outcome.stages["scores"].probabilities
            assert "referable" in own
            assert own == pytest.approx({output: expected[output] for output in own}, abs=0.01)
            assert outcome.verdict.result == result


@pytest.mark.parametrize("head", ["bundled", "dense", "branch"])
def test_heat_maps_equal_the_grad_cam_packages(head, diseased, tmp_path):
    model = find_model("eff") if head == "bundled" else tiny_model(tmp_path / "m", head)
    network, image, outputs = model.network(), as_batch(diseased), len(model.card.outputs)
    maps = [stack[0].detach().numpy() for stack in network.feature_maps(image)]
    ours = grad_cam(tangent_of(model), maps)[1] / maps[0][0].size
    with GradCAM(network, list(network.encoders)) as cam:
        for output in range(min(outputs, 5)):
            cam(image, [ClassifierOutputTarget(output)])
            held = cam.activations_and_grads
            theirs = cam.get_cam_image(
                image, None, None, held.activations[0].numpy(), held.gradients[0].numpy()
            )
            assert np.abs(ours[output] - theirs[0]).max() <= 1e-4 * np.abs(theirs).max()


def test_a_fusions_branches_add_up_to_its_logit(diseased):
    model = find_model("eff+den")
    network = model.network()
    with torch.no_grad():
        maps = [stack[0].numpy() for stack in network.feature_maps(as_batch(diseased))]
        biases = network.head(torch.zeros(1, 2304))[0].numpy()
    logits, cams = grad_cam(tangent_of(model), maps)
    assert np.allclose(cams.mean(axis=(1, 2)) + biases, logits, atol=1e-3)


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


@pytest.mark.parametrize(("shift", "of_sharp"), [(50, "routine"), (-50, "ungradable")])
def test_a_photograph_must_look_gradable_to_its_model_and_to_the_default_one(
    shift, of_sharp, tmp_path, healthy
):
    outputs = [Output(name="glaucoma", shift=-50), Output(name="gradable", shift=shift)]
    with Screener(tiny_model(tmp_path / "m", outputs=outputs)) as screener:
        sharp, blurred = (screened(screener, p) for p in (healthy, cv2.blur(healthy, (29, 29))))
    assert sharp.verdict.result == of_sharp
    assert blurred.probabilities["gradable"] < 0.5


def test_a_model_of_the_disc_never_decides_on_dr(tmp_path, diseased):
    outputs = [Output(name="glaucoma"), Output(name="referable", shift=-50, val_auroc=0.99)]
    disc = Preprocessing(size=128, crop="disc")
    with Screener(tiny_model(tmp_path / "m", outputs=outputs, preprocessing=disc)) as screener:
        outcome = screened(screener, diseased)
    assert outcome.verdict.result == "refer"
    assert outcome.heat["glaucoma"].square.width < outcome.heat["referable"].square.width / 2


@pytest.mark.parametrize("name", ["eff", "den"])
def test_a_bundled_encoder_is_built_without_an_export_and_is_exact(
    name, diseased, monkeypatch, caplog
):
    monkeypatch.delattr(graph, "export_weightless_graph")
    (source,), pixels = encoders_of(find_model(name)), load_field(encoded(diseased), 448).pixels
    plain = source.module()(torch.tensor(pixels[None]))[0].detach().numpy()
    tuned = OnnxRunner(graph.make_graph(source))(pixels)
    assert np.abs(tuned - plain).max() < 1e-3 * plain.max()
    assert not caplog.records


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="no blocked layout")
def test_effs_graph_is_tuned():
    tuned = onnx.load_from_string(graph.make_graph(encoders_of(find_model("eff"))[0]))
    kinds = Counter(node.op_type for node in tuned.graph.node)
    assert (kinds["ReduceMean"], kinds["Expand"], kinds["Concat"]) == (0, 16, 2)


def spoil_weights(model):
    for tensor in model.graph.initializer:
        if len(tensor.dims) == 4 and tensor.dims[0] > 1:
            tensor.raw_data = (-onnx.numpy_helper.to_array(tensor)).tobytes()


def test_a_tuning_that_changes_the_answer_is_not_used(diseased, monkeypatch):
    (source,), pixels = encoders_of(find_model("eff")), load_field(encoded(diseased), 448).pixels
    right = OnnxRunner(graph.make_graph(source))(pixels)
    monkeypatch.setattr(graph, "tune", spoil_weights)
    assert np.allclose(OnnxRunner(graph.make_graph(source))(pixels), right, atol=0.02)


def test_a_cached_graph_that_loads_but_is_wrong_is_made_again(diseased):
    (source,), pixels = encoders_of(find_model("eff")), load_field(encoded(diseased), 448).pixels
    right = open_runner(source, "cpu", print)(pixels)
    cached = next(cache_folder().rglob(f"{source.key}*"))
    spoil_weights(spoiled := onnx.load(cached))
    onnx.save(spoiled, cached)
    assert np.array_equal(open_runner(source, "cpu", print)(pixels), right)


def test_a_damaged_export_is_made_again(tmp_path, healthy):
    source = encoders_of(tiny_model(tmp_path / "m"))[0]
    before = open_runner(source, "cpu", print)(healthy[:128, :128])
    next(cache_folder().rglob(f"{source.key}*")).write_bytes(b"half a file")
    assert np.array_equal(open_runner(source, "cpu", print)(healthy[:128, :128]), before)
