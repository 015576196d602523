"""Build all the models that ship. Every slow step is kept in `runs`, so a build can go on."""

import shutil
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from fundusdesk.analysis.combining import Signs
from fundusdesk.analysis.screener import Screener
from fundusdesk.models.card import DR_LEVELS, Card, Figure
from fundusdesk.models.catalogue import BUNDLED_FOLDER, BUNDLED_MODELS, DEFAULT_MODEL, bundled_path
from fundusdesk.models.model_file import ModelFile, save_model
from fundusdesk.models.network import Network
from fundusdesk.models.probabilities import Floats, probabilities_of
from fundusdesk.models.runners.devices import choose_device
from fundusdesk.models.runners.encoders import encoders_of
from fundusdesk.models.runners.graph import export_weightless_graph, weightless_graph_path
from fundusdesk.progress import Notice, Progress
from fundusdesk.saving import atomic_path, save_bytes
from fundusdesk.workers import Device
from fundusdesk_trainer.bundle import figures
from fundusdesk_trainer.bundle.cards import described
from fundusdesk_trainer.bundle.fine_tuning import PLAN, Plan, fine_tune
from fundusdesk_trainer.bundle.outline_networks import FOLDERS, finish_networks, see, train_networks
from fundusdesk_trainer.bundle.quality.build import FULL_EFFORT, Effort, build_quality_gate
from fundusdesk_trainer.bundle.remembered import RememberingRunner
from fundusdesk_trainer.bundle.screened_set import graded_for_dr, screen_set
from fundusdesk_trainer.bundle.second_opinion import fusion_of, with_new_outputs
from fundusdesk_trainer.bundle.shared_data import (
    OUTPUTS,
    SharedData,
    load_shared_data,
    with_assumed_negatives,
)
from fundusdesk_trainer.bundle.signs import Measured, with_signs
from fundusdesk_trainer.bundle.starts import warm_start
from fundusdesk_trainer.bundle.steadiness import steadiness
from fundusdesk_trainer.bundle.succession import refer_alike
from fundusdesk_trainer.bundle.thresholds import with_thresholds
from fundusdesk_trainer.bundle.trunk import Trunk
from fundusdesk_trainer.features import model_logits
from fundusdesk_trainer.outlines import networks
from fundusdesk_trainer.training.calibration import calibrate

Event = Progress | Notice

_ALTERED_EVERY = 8


def build_bundle(
    data_folder: Path,
    warm_folder: Path | None,
    runs: Path,
    out: Path,
    device: Device,
    plan: Plan = PLAN,
    effort: Effort = FULL_EFFORT,
    outlining: networks.Effort | None = None,
) -> Generator[Event]:
    """Without `warm_folder`, the installed classifiers and gate keep their weights.

    `out` is written last, once every model is finished.
    """
    data = yield from load_shared_data(data_folder)
    build, chosen = _Build(data, runs, device), choose_device(device)
    if not build.released.exists():  # `out` may be where they are installed
        with atomic_path(build.released, durable=False) as scratch:
            shutil.copytree(BUNDLED_FOLDER, scratch)
    if warm_folder:
        yield from build_quality_gate(data_folder, runs, build.staged, device, effort)
        yield from build.train_classifiers(warm_folder, plan)
    else:
        shutil.copytree(build.released, build.staged, dirs_exist_ok=True)
    outlining = outlining or networks.Effort.on(chosen, None)
    yield from train_networks(data_folder, runs, build.staged, chosen, outlining)

    signs = yield from build.measure_outlines(data_folder)
    yield from build.finish(DEFAULT_MODEL, signs)
    if warm_folder:  # the other two stay second opinions of the classifiers alone
        for name in BUNDLED_MODELS[1:]:
            yield from build.finish(name, [[{}] * len(own) for own in signs])
    for file in build.staged.iterdir():
        save_bytes(out / file.name, file.read_bytes())
    yield Notice(f"Saved the models in {out}.")


@dataclass(frozen=True)
class _Build:
    data: SharedData
    runs: Path
    device: Device

    @property
    def released(self) -> Path:
        return self.runs / "released"

    @property
    def staged(self) -> Path:
        return self.runs / "staged"

    def train_classifiers(self, warm_folder: Path, plan: Plan) -> Generator[Event]:
        train, device = with_assumed_negatives(self.data.train), choose_device(self.device)
        card, network = warm_start(warm_folder)
        trunk = Trunk(card, network, self.runs / "trunk", device)
        yield from fine_tune(network, train, trunk, plan, self.runs, device)
        eff = yield from self._calibrated(card, network)
        released_den = ModelFile.open(bundled_path("den", self.released))
        den = yield from self._calibrated(
            *(yield from with_new_outputs(released_den, train, device))
        )
        yield from self._calibrated(*fusion_of("eff+den", [eff, den]))
        for (source,) in map(encoders_of, (eff, den)):
            save_bytes(weightless_graph_path(source, self.staged), export_weightless_graph(source))

    def measure_outlines(self, data_folder: Path) -> Generator[Event, None, list[list[Signs]]]:
        """The signs of each photograph of `val`, and of each from outside."""
        parts, files = [], [bundled_path(name, self.runs) for name in FOLDERS]
        digests = " ".join(ModelFile.open(file).digest for file in files)
        with self._screener(self._open(DEFAULT_MODEL)) as screener:
            for part, dataset in (("val", self.data.val), ("outside", self.data.outside)):
                seen = yield from see(screener, dataset, self.runs / f"{part} {digests}.json")
                parts.append((part, dataset, seen))
        card = yield from finish_networks(data_folder, self.staged, screener.device, parts)
        return [[one.signs(card) for one in seen] for *_, seen in parts]

    def finish(self, name: str, signs: Sequence[Sequence[Signs]]) -> Generator[Event]:
        """Join the outlines to a calibrated classifier, set its thresholds and measure it."""
        model, parts = self._open(name), []
        network, plain = (
            model.network(),
            (o.model_copy(update={"signs": {}}) for o in model.card.outputs),
        )
        card = model.card.model_copy(update={"outputs": tuple(plain)})
        with self._screener(self._save(card, network)) as screener:
            for dataset, own in zip((self.data.val, self.data.outside), signs, strict=True):
                screened = yield from screen_set(screener, dataset)
                parts.append(Measured(dataset, screened.probabilities, own))
        card = yield from with_signs(card, *parts)
        joined = [(part.dataset, part.joined_by(card)) for part in parts]
        card = with_thresholds(card, joined)
        refers_like = yield from self._refers_like(name, joined[0][1])
        card = described(card, self.data.train).model_copy(update={"refers_like": refers_like})
        measured = yield from self._figures(self._save(card, network))
        self._save(card.model_copy(update={"figures": tuple(measured)}), network)

    def _open(self, name: str) -> ModelFile:
        return ModelFile.open(bundled_path(name, self.staged))

    def _save(self, card: Card, network: Network) -> ModelFile:
        members = [self._open(name) for name in card.name.split("+") if name != card.name]
        path = bundled_path(card.name, self.staged)
        return save_model(path, card, network, self.data.fingerprints, members)

    def _calibrated(self, card: Card, network: Network) -> Generator[Event, None, ModelFile]:
        val, device = self.data.val, choose_device(self.device)
        logits = yield from model_logits(self._save(card, network), val.files, device)
        targets = with_assumed_negatives(val).labels.targets
        # A source with only eyes that lack DR would drag those probabilities down.
        targets[~graded_for_dr(val), : len(DR_LEVELS)] = np.nan
        card = calibrate(card, logits, targets)
        # Screening needs some before the final ones are set.
        card = with_thresholds(card, [(val, probabilities_of(card, logits))])
        return self._save(card, network)

    def _refers_like(self, name: str, on_val: Floats) -> Generator[Event, None, tuple[str, ...]]:
        released = ModelFile.open(bundled_path(name, self.released))
        with self._screener(released) as screener:
            theirs = (yield from screen_set(screener, self.data.val)).probabilities
        rows, column = graded_for_dr(self.data.val), OUTPUTS.index("referable")
        if refer_alike(on_val[rows, column], theirs[rows, column]):
            return released.referral_digests
        yield Notice(f"Clinics' own thresholds for {name} will lapse.")
        return ()

    def _figures(self, model: ModelFile) -> Generator[Event, None, list[Figure]]:
        """By screening, so that they are the product's and not only the network's."""
        val, test = self.data.val, self.data.test
        untested = val.select(~np.isin(val.sources, test.sources))
        with self._screener(model) as screener:
            rules, on_test = screener.used.rules, (yield from screen_set(screener, test))
            found = figures.dr_over_sources(on_test, rules, "test")
            for part, screened in (
                ("outside", (yield from screen_set(screener, self.data.outside))),
                ("test", on_test),
                ("val", (yield from screen_set(screener, untested))),
            ):
                found += figures.by_source(screened, rules, part)
            if model.card.name == DEFAULT_MODEL:
                paths = [sample.path for sample in test.samples[::_ALTERED_EVERY]]
                found += yield from steadiness(screener, paths, "an eighth of test")
        return found

    def _screener(self, model: ModelFile) -> Screener:
        remembering = partial(RememberingRunner, self.runs)
        return Screener(model, self.device, bundled=self.staged, open_runner=remembering)
