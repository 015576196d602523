"""Where the bundle's two single models come from: the warm start, or a training from ImageNet."""

from collections.abc import Generator, Sequence
from pathlib import Path

from safetensors.torch import load_file

from fundusdesk.models.card import (
    DR_LEVELS,
    FINDINGS,
    GRADABLE,
    RIGHT_EYE,
    Architecture,
    Card,
    Output,
)
from fundusdesk.models.model_file import ModelFile
from fundusdesk.models.network import Encoder, Network
from fundusdesk.workers import Device
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.tasks import Task
from fundusdesk_trainer.training.loop import Event
from fundusdesk_trainer.training.recipes import RECIPES
from fundusdesk_trainer.training.run import train
from fundusdesk_trainer.training.run_folder import RunFolder
from fundusdesk_trainer.training.settings import RunSettings

Starts = dict[str, tuple[Card, Network]]

_OUTPUTS = (*DR_LEVELS, *FINDINGS, GRADABLE, RIGHT_EYE)
_WARM_ENCODERS = {"eff": "efficientnet_b0", "den": "densenet121"}
_WARM_SIZE = 448
_TEACHER_EPOCHS = {
    "den": 16,
    "convnext_tiny.fb_in22k_ft_in1k": 13,
    "vit_small_patch14_dinov2.lvd142m": 12,
}
_PUPIL_EPOCHS = 50


def warm_starts(folder: Path) -> Starts:
    """Each file in `folder` holds a timm encoder's state and a linear layer named `outputs`."""
    starts = {}
    for name, encoder_name in _WARM_ENCODERS.items():
        encoder = Encoder(encoder_name, _WARM_SIZE)
        card = Card(
            name=name,
            architecture=Architecture(encoders=(encoder_name,), widths=(encoder.width,)),
            outputs=tuple(Output(name=output) for output in _OUTPUTS),
            method=(
                "From the warm start, "
                "which was trained outside FundusDesk on the pool's train split."
            ),
        )
        network = Network(card, [encoder])
        state = load_file(folder / f"{encoder_name}.safetensors")
        layer = {part: state.pop(f"outputs.{part}") for part in ("weight", "bias")}
        network.head.output_layers()[0].load_state_dict(layer)
        encoder.model.load_state_dict(state)
        starts[name] = (card, network.eval())
    return starts


def trained_starts(
    pool: Path, runs: Path, changes: Sequence[str], device: Device, weights: Path | None
) -> Generator[Event, None, Starts]:
    """Three teachers, and then eff as their pupil. Each is a run in `runs`, and resumes."""
    models: dict[str, ModelFile] = {}
    for arch, epochs in (*_TEACHER_EPOCHS.items(), ("eff", _PUPIL_EPOCHS)):
        recipe = RECIPES["recommended"].changed([f"epochs={epochs}", *changes])
        if arch == "eff":
            recipe = recipe.model_copy(update={"teachers": tuple(m.path for m in models.values())})
        settings = RunSettings(
            name=arch,
            data=(SourceSpec(path=pool),),
            task=Task(kind="findings"),
            arch=arch,
            recipe_name="recommended",
            recipe=recipe,
            device=device,
            weights=weights,
        )
        yield from train(settings, run := RunFolder(runs / arch))
        models[arch] = ModelFile.open(run.model)
    return {name: (models[name].card, models[name].network()) for name in _WARM_ENCODERS}
