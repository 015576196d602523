"""What the bundle is made from: the warm start or a training from ImageNet, and disc teachers."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

from safetensors.torch import load_file

from fundusdesk.errors import UserError
from fundusdesk.models.card import (
    DR_LEVELS,
    FINDINGS,
    GRADABLE,
    RIGHT_EYE,
    Architecture,
    Card,
    Output,
)
from fundusdesk.models.catalogue import SUFFIX
from fundusdesk.models.model_file import ModelFile, save_model
from fundusdesk.models.network import Encoder, Network
from fundusdesk.progress import Notice
from fundusdesk.workers import Device
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.tasks import Task, TaskKind
from fundusdesk_trainer.training.loop import Event
from fundusdesk_trainer.training.recipes import RECIPES
from fundusdesk_trainer.training.run import train
from fundusdesk_trainer.training.run_folder import RunFolder
from fundusdesk_trainer.training.settings import RunSettings

Starts = dict[str, tuple[Card, Network]]

_OUTPUTS = (*DR_LEVELS, *FINDINGS, GRADABLE, RIGHT_EYE)
_WARM_ENCODERS = {"eff": "efficientnet_b0", "den": "densenet121"}
_WARM_SIZE = 448
_CONVNEXT, _DINO = "convnext_tiny.fb_in22k_ft_in1k", "vit_small_patch14_dinov2.lvd142m"
_TEACHER_EPOCHS = {"den": 16, _CONVNEXT: 13, _DINO: 12}
_DISC_TEACHERS = ("eff", _CONVNEXT, _DINO)
_PUPIL_EPOCHS = 50
_GLAUCOMA_WEIGHT = 2.0  # it has the most to learn
_DAMAGE_CHANCE = 0.08
_STEADIED = (
    "FundusDesk then trained all of EfficientNet-B0 under simulated cameras and damage, "
    "with models of the optic disc as its teachers for glaucoma."
)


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


@dataclass(frozen=True)
class School:
    """Trains the bundle's models on the pool. Each is a run in `runs`, and resumes."""

    pool: Path
    runs: Path
    changes: Sequence[str]
    device: Device
    weights: Path | None

    def trained_starts(self) -> Generator[Event, None, Starts]:
        """Three teachers, and then eff as their pupil."""
        models: dict[str, ModelFile] = {}
        for arch, epochs in (*_TEACHER_EPOCHS.items(), ("eff", _PUPIL_EPOCHS)):
            teachers = tuple(model.path for model in models.values() if arch == "eff")
            models[arch] = yield from self._train(
                arch, arch, "findings", "recommended", epochs=epochs, teachers=teachers
            )
        return {name: (models[name].card, models[name].network()) for name in _WARM_ENCODERS}

    def disc_teachers(self) -> Generator[Event, None, list[ModelFile]]:
        teachers = []
        for arch in _DISC_TEACHERS:
            teachers.append((yield from self._train(f"disc {arch}", arch, "glaucoma", "disc")))
        return teachers

    def steadied(
        self, card: Card, network: Network, disc_teachers: Sequence[ModelFile]
    ) -> Generator[Event, None, tuple[Card, Network]]:
        """Its own pupil under other cameras and damage, and the disc teachers' for glaucoma."""
        self.runs.mkdir(parents=True, exist_ok=True)
        saved = save_model(self.runs / f"start{SUFFIX}", card, network, {})
        # Named by content, so that a run from another start is never taken for this one.
        start = saved.path.replace(self.runs / f"start {saved.digest}{SUFFIX}")
        steady = RECIPES["steady"]
        pupil = yield from self._train(
            f"steady {card.name}",
            card.name,
            "findings",
            "steady",
            start=start,
            teachers=(start, *(teacher.path for teacher in disc_teachers)),
            output_weights=steady.output_weights | {"glaucoma": _GLAUCOMA_WEIGHT},
            augment=steady.augment.model_copy(update={"damage_chance": _DAMAGE_CHANCE}),
        )
        if pupil.card.output_names != card.output_names:
            raise UserError(f"The pool must have both kinds of each of {', '.join(_OUTPUTS)}.")
        return card.model_copy(update={"method": f"{card.method} {_STEADIED}"}), pupil.network()

    def _train(
        self, name: str, arch: str, kind: TaskKind, recipe: str, **own: object
    ) -> Generator[Event, None, ModelFile]:
        settings = RunSettings(
            name=name,
            data=(SourceSpec(path=self.pool),),
            task=Task(kind=kind),
            arch=arch,
            recipe_name=recipe,
            recipe=RECIPES[recipe].model_copy(update=own).changed(self.changes),
            device=self.device,
            weights=self.weights,
        )
        yield Notice(f"Training {name}.")
        yield from train(settings, run := RunFolder(self.runs / name))
        return ModelFile.open(run.model)
