"""Build all the models that ship. Every slow step is kept in `runs`, so a build can go on."""

import shutil
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from fundusdesk.analysis.screener import Screener
from fundusdesk.models.card import DR_LEVELS, Card, Figure
from fundusdesk.models.catalogue import BUNDLED_FOLDER, DEFAULT_MODEL, bundled_path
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
from fundusdesk_trainer.bundle.starts import warm_start
from fundusdesk_trainer.bundle.steadiness import steadiness
from fundusdesk_trainer.bundle.succession import refer_alike
from fundusdesk_trainer.bundle.thresholds import with_thresholds
from fundusdesk_trainer.bundle.trunk import Trunk
from fundusdesk_trainer.features import model_logits
from fundusdesk_trainer.training.calibration import calibrate

Event = Progress | Notice

_ALTERED_EVERY = 8


def build_bundle(
    data_folder: Path,
    warm_folder: Path,
    runs: Path,
    out: Path,
    device: Device,
    plan: Plan = PLAN,
    effort: Effort = FULL_EFFORT,
) -> Generator[Event]:
    """`out` is written last, once every model is finished."""
    data = yield from load_shared_data(data_folder)
    build = _Build(data, runs, device)
    if not build.released.exists():  # `out` may be where they are installed
        with atomic_path(build.released, durable=False) as scratch:
            shutil.copytree(BUNDLED_FOLDER, scratch)
    yield from build_quality_gate(data_folder, runs, build.staged, device, effort)

    train, chosen = with_assumed_negatives(data.train), choose_device(device)
    card, network = warm_start(warm_folder)
    trunk = Trunk(card, network, runs / "trunk", chosen)
    yield from fine_tune(network, train, trunk, plan, runs, chosen)
    eff = yield from build.finish(card, network)

    released_den = ModelFile.open(bundled_path("den", build.released))
    den = yield from build.finish(*(yield from with_new_outputs(released_den, train, chosen)))
    yield from build.finish(*fusion_of("eff+den", [eff, den]), members=[eff, den])

    for (source,) in map(encoders_of, (eff, den)):
        save_bytes(weightless_graph_path(source, build.staged), export_weightless_graph(source))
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

    def finish(
        self, card: Card, network: Network, members: Sequence[ModelFile] = ()
    ) -> Generator[Event, None, ModelFile]:
        """Calibrate a network, set its thresholds and measure it."""
        val, outside, path = self.data.val, self.data.outside, bundled_path(card.name, self.staged)
        save = partial(
            save_model, path, network=network, extras=self.data.fingerprints, members=members
        )
        logits = yield from model_logits(save(card), val.files, choose_device(self.device))
        targets = with_assumed_negatives(val).labels.targets
        # A source with only eyes that lack DR would drag those probabilities down.
        targets[~graded_for_dr(val), : len(DR_LEVELS)] = np.nan
        card = calibrate(card, logits, targets)

        on_val = probabilities_of(card, logits)
        with self._screener(save(card)) as screener:
            on_outside = (yield from screen_set(screener, outside)).probabilities
        card = with_thresholds(card, [(val, on_val), (outside, on_outside)])
        refers_like = yield from self._refers_like(card.name, on_val)
        card = described(card, self.data.train).model_copy(update={"refers_like": refers_like})
        measured = yield from self._figures(save(card))
        return save(card.model_copy(update={"figures": tuple(measured)}))

    def _refers_like(self, name: str, on_val: Floats) -> Generator[Event, None, tuple[str, ...]]:
        released, graded = ModelFile.open(bundled_path(name, self.released)), self.data.val
        rows = graded_for_dr(graded)
        files = graded.select(rows).files
        logits = yield from model_logits(released, files, choose_device(self.device))
        column = released.card.output_names.index("referable")
        theirs = probabilities_of(released.card, logits)[:, column]
        if refer_alike(on_val[rows, OUTPUTS.index("referable")], theirs):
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
