"""Build the quality gate: learn the marked landmarks, label the pool with them, learn the signs."""

import logging
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import torch

from fundusdesk.analysis.gate_network import OUTPUTS, SIZE
from fundusdesk.analysis.quality import GATE_MODEL, QualityGate
from fundusdesk.models.card import Architecture, Card, DataSource, Output, Preprocessing
from fundusdesk.models.catalogue import SUFFIX
from fundusdesk.models.model_file import ModelFile, save_model
from fundusdesk.models.network import Encoder, Network
from fundusdesk.models.runners.devices import choose_device
from fundusdesk.models.runners.encoders import encoders_of
from fundusdesk.models.runners.graph import export_weightless_graph, weightless_graph_path
from fundusdesk.progress import Notice, Progress
from fundusdesk.saving import save_bytes
from fundusdesk.workers import Device
from fundusdesk_trainer.bundle.cards import TERMS
from fundusdesk_trainer.bundle.quality.learning import fit, with_landmarks
from fundusdesk_trainer.bundle.quality.measuring import measure_gate, set_thresholds
from fundusdesk_trainer.bundle.quality.photographs import (
    MARKED,
    Photograph,
    read_photographs,
    read_rows,
)
from fundusdesk_trainer.data.dataset import credits_of
from fundusdesk_trainer.outlines.marked import Row

_log = logging.getLogger(__name__)

_ENCODER = "mobilenetv3_small_100.lamb_in1k"
_UNTRAINED = Card(
    name=GATE_MODEL,
    description="Finds the disc and the fovea, and tells whether a photograph can be judged.",
    architecture=Architecture(encoders=(_ENCODER,), widths=(576,)),
    preprocessing=Preprocessing(size=SIZE),
    outputs=tuple(Output(name=name) for name in OUTPUTS),
)
_DESCRIBED = {
    "method": "MobileNetV3-Small from ImageNet. It learned marked landmarks, then model-labelled "
    "ones, under simulated cameras and with drawn faults. Thresholds are from val. The simulations "
    "and the rules around it were chosen with the outside and not-fundus pictures in view.",
    "terms": TERMS,
    "limits": (
        "What is no fundus photograph was drawn or derived: it met no real example in training.",
        "It sees a small copy, on which fine blur does not show.",
    ),
}


@dataclass(frozen=True, slots=True)
class Effort:
    steps: tuple[int, ...] = (400, 1000, 3200)
    """For each round. The first learns the marked landmarks; each other labels the pool anew."""
    each: int = 750
    """The most photographs that are taken from one source."""
    pretrained: bool = True


FULL_EFFORT = Effort()


def build_quality_gate(
    data: Path, runs: Path, out: Path, device: Device, effort: Effort = FULL_EFFORT
) -> Generator[Progress | Notice, None, ModelFile]:
    """`data` holds pool/, outlines/ and outside/. A round that is in `runs` is not trained again.

    The model file and its weightless graph go into the folder `out`.
    """
    trained = yield from _train(data, runs, choose_device(device), effort)
    network = trained.network()
    with closing(QualityGate("cpu", _log.warning, trained.path)) as gate:
        thresholds = yield from set_thresholds(gate, data / "pool", effort.each)
    outputs = tuple(Output(name=name, threshold=thresholds.get(name)) for name in OUTPUTS)
    card = trained.card.model_copy(update={"outputs": outputs})
    unmeasured = save_model(runs / f"{GATE_MODEL}-unmeasured{SUFFIX}", card, network, {})
    with closing(QualityGate("cpu", _log.warning, unmeasured.path)) as gate:
        figures = yield from measure_gate(gate, data, effort.each)
    card = card.model_copy(
        update={"figures": tuple(figures), "data": _credits(data, effort), **_DESCRIBED}
    )
    model = save_model(out / f"{GATE_MODEL}{SUFFIX}", card, network, {})
    (source,) = encoders_of(model)
    save_bytes(weightless_graph_path(source, out), export_weightless_graph(source))
    return model


def _train(
    data: Path, runs: Path, device: str, effort: Effort
) -> Generator[Progress | Notice, None, ModelFile]:
    marked_rows, pool_rows = _training_rows(data, effort)
    marked: list[Photograph] = []
    pool: list[Photograph] = []
    paths = [runs / f"{GATE_MODEL}-{number + 1}{SUFFIX}" for number in range(len(effort.steps))]
    for number, (path, steps) in enumerate(zip(paths, effort.steps, strict=True)):
        if path.exists():
            continue
        torch.manual_seed(number)
        if number:
            network = ModelFile.open(paths[number - 1]).network()
        else:
            network = Network(_UNTRAINED, [Encoder(_ENCODER, SIZE, pretrained=effort.pretrained)])
            torch.nn.init.zeros_(network.head.output_layers()[0].weight)
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        marked = marked or (yield from read_photographs(data / MARKED, marked_rows))
        labelled = []
        if number:
            pool = pool or (yield from read_photographs(data / "pool", pool_rows))
            labelled = yield from with_landmarks(network, pool)
            placed = sum(photograph.located for photograph in labelled)
            yield Notice(f"Placed the landmarks of {placed:,} of {len(pool):,} photographs.")
        title = f"Training the quality gate, round {number + 1} of {len(paths)}"
        yield from fit(network, marked + labelled, steps, spoil=number > 0, title=title)
        save_model(path, _UNTRAINED, network, {})
    return ModelFile.open(paths[-1])


def _training_rows(data: Path, effort: Effort) -> tuple[list[Row], list[Row]]:
    """Those with marked landmarks, and those of the pool's other sources."""
    marked, pool = (read_rows(data / part, "train", effort.each) for part in (MARKED, "pool"))
    taken = {row["source"] for row in marked}
    return marked, [row for row in pool if row["source"] not in taken]


def _credits(data: Path, effort: Effort) -> tuple[DataSource, ...]:
    return credits_of(
        Counter(row["source"] for part in _training_rows(data, effort) for row in part)
    )
