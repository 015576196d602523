import pytest
import timm
import torch
from safetensors.torch import save_file

from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.training.recipes import RECIPES
from fundusdesk_trainer.training.settings import RunSettings


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """An offline PC's folder of weights, for timm's tiny test encoders."""
    folder = tmp_path_factory.mktemp("weights")
    torch.manual_seed(0)
    for name in ("test_efficientnet", "test_resnet"):
        save_file(timm.create_model(name).state_dict(), folder / f"{name}.safetensors")
    return folder


@pytest.fixture
def tiny(classes, weights):
    def settings(*changes, recipe="recommended", arch="test_efficientnet"):
        return RunSettings(
            name="tiny",
            data=[SourceSpec(path=classes)],
            arch=arch,
            recipe_name=recipe,
            recipe=RECIPES[recipe].changed(["size=64", "epochs=3", "batch_size=8", *changes]),
            weights=weights,
            device="cpu",
        )

    return settings
