"""What one training step is made of: augmentation, the loss and the gradients."""

import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from fundusdesk.models.catalogue import find_model
from fundusdesk_trainer.training.augment import Augmented, augment
from fundusdesk_trainer.training.depthwise import quicken_depthwise
from fundusdesk_trainer.training.objective import Objective
from fundusdesk_trainer.training.recipes import RECIPES, Augmentation, Recipe

OUTPUTS = find_model("eff").card.output_names
DR, GRADABLE, RIGHT_EYE = map(OUTPUTS.index, ("dr", "gradable", "right_eye"))


def pulls(recipe, *layers):
    """Which way the loss pulls each logit of a plain, a mirrored and a damaged picture."""
    objective = Objective(find_model("eff").card, recipe, [], torch.device("cpu"))
    logits = torch.zeros(3, len(OUTPUTS), requires_grad=True)
    _, mirrored, damaged = torch.eye(3, dtype=bool)
    targets = torch.stack(layers).expand(3, -1, -1)
    objective(logits, targets, Augmented(None, mirrored, damaged)).backward()
    return [{i: -v for i, v in enumerate(row) if v} for row in logits.grad.sign().tolist()]


def test_unknown_labels_teach_nothing_a_mirror_swaps_the_eye_and_damage_is_only_ungradable():
    labels = torch.full((len(OUTPUTS),), torch.nan)
    labels[[DR, RIGHT_EYE]] = 1
    assert pulls(Recipe(), labels) == [
        {DR: 1, RIGHT_EYE: 1},
        {DR: 1, RIGHT_EYE: -1},
        {GRADABLE: -1},
    ]


def test_opinions_of_the_original_follow_the_mirror_and_the_damage():
    opinions = torch.zeros(len(OUTPUTS))
    opinions[[DR, GRADABLE, RIGHT_EYE]] = torch.tensor([-3.0, 3, 3])
    assert pulls(RECIPES["steady"], torch.full((len(OUTPUTS),), torch.nan), opinions) == [
        {DR: -1, GRADABLE: 1, RIGHT_EYE: 1},
        {DR: -1, GRADABLE: 1, RIGHT_EYE: -1},
        {GRADABLE: -1},
    ]


def test_augmentation_reports_exactly_the_pictures_that_it_mirrored_and_damaged():
    torch.manual_seed(0)
    images = torch.rand(64, 3, 128, 128)
    shown = augment(images.clone(), Augmentation(mirror=True, damage_chance=0.5))
    assert 0 < (shown.mirrored & ~shown.damaged).sum() < (~shown.damaged).sum()
    expected = torch.where(shown.mirrored.view(-1, 1, 1, 1), images.flip(3), images)
    assert torch.equal((shown.images - expected).abs().amax(dim=(1, 2, 3)) > 1e-4, shown.damaged)


@pytest.mark.parametrize("level", [0.0, 0.5, 1.0])
def test_any_picture_stays_a_picture_under_every_camera(level):
    torch.manual_seed(0)
    how = RECIPES["steady"].augment.model_copy(update={"damage_chance": 0.5})
    images = augment(torch.full((64, 3, 32, 32), level), how).images
    assert ((images >= 0) & (images <= 1)).all()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    side=st.sampled_from([3, 4, 5, 7]),
    stride=st.integers(1, 3),
    height=st.integers(1, 12),
    width=st.integers(1, 12),
    bias=st.booleans(),
)
def test_quickened_depthwise_gradients_are_pytorchs_own(side, stride, height, width, bias):
    torch.manual_seed(0)
    plain = torch.nn.Conv2d(4, 4, side, stride, side // 2, groups=4, bias=bias)
    quicken_depthwise(quick := copy.deepcopy(plain))
    images = torch.randn(2, 4, height, width, requires_grad=True)
    theirs, ours = (
        torch.autograd.grad(layer(images).square().sum(), [images, *layer.parameters()])
        for layer in (plain, quick)
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)
