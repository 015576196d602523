import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import read_csv
from sklearn import metrics as reference

from fundusdesk.cli import run
from fundusdesk.models.catalogue import find_model
from fundusdesk.models.probabilities import probabilities_of
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.data.sample import Sample
from fundusdesk_trainer.data.survey import Survey
from fundusdesk_trainer.data.tasks import Labels
from fundusdesk_trainer.evaluation.metrics import measure
from fundusdesk_trainer.evaluation.outcomes import result_figures
from fundusdesk_trainer.evaluation.paired import differences
from fundusdesk_trainer.evaluation.predictions import Predictions
from fundusdesk_trainer.evaluation.protocols import plan_trials
from fundusdesk_trainer.training.calibration import calibrate

EFF = find_model("eff").card
CARD = EFF.model_copy(update={"outputs": (*EFF.outputs[:10], *EFF.outputs[-2:])})  # six findings
COUNT = 1200


@pytest.fixture(scope="module")
def dataset():
    random = np.random.default_rng(0)
    grades = random.choice(5, COUNT, p=[0.6, 0.1, 0.1, 0.1, 0.1])
    others = random.random((COUNT, 8)) < [*[0.05] * 6, 0.9, 0.5]
    targets = np.column_stack([grades[:, None] > np.arange(4), others]).astype(np.float32)
    origins, patients = np.arange(COUNT) * 2 // COUNT, np.arange(COUNT) // 2
    samples = [Sample(Path(f"/{n}.jpg"), "ab"[origins[n]], str(patients[n])) for n in range(COUNT)]
    return Dataset(
        samples,
        [Survey()] * COUNT,
        Labels("findings", CARD.output_names, targets),
        origins,
        np.arange(COUNT),
        patients,
        [],
    )


def logits_for(dataset, noise, seed=1):
    return (
        4 * dataset.labels.targets - 2 + np.random.default_rng(seed).normal(0, noise, (COUNT, 12))
    )


def test_figures_agree_with_scikit_learn(dataset):
    predictions = Predictions.from_logits(CARD, logits_for(dataset, 2), dataset)
    metrics, (_, truth, said) = measure(predictions), predictions.as_classes()
    odds, targets = predictions.column("referable")
    auroc = metrics.outputs["referable"].auroc
    assert auroc.low < auroc.value < auroc.high < auroc.low + 0.06
    assert auroc.value == pytest.approx(reference.roc_auc_score(targets, odds))
    assert metrics.kappa.value == pytest.approx(
        reference.cohen_kappa_score(truth, said, weights="quadratic")
    )
    assert metrics.macro("f1") == pytest.approx(reference.f1_score(truth, said, average="macro"))
    assert metrics.confusion == reference.confusion_matrix(truth, said).tolist()
    assert metrics.loss == pytest.approx(
        reference.log_loss(predictions.targets.ravel(), predictions.probabilities.ravel()), rel=1e-4
    )
    assert [source.photographs for source in metrics.sources.values()] == [600, 600]


def test_calibration_meets_the_sensitivity_and_the_false_alarm_budget(dataset):
    logits, targets = 3 * logits_for(dataset, 1.7) + 4, dataset.labels.targets
    logits[:, 7] = np.random.default_rng(2).normal(size=COUNT)
    card = calibrate(CARD, logits, targets)
    flagged = probabilities_of(card, logits) >= [output.threshold for output in card.outputs]
    assert 0.9 <= flagged[targets[:, 1] == 1, 1].mean() < 0.91
    checked = flagged[:, [4, 5, 6, 8, 9]].any(axis=1) & flagged[:, 10]
    assert 0.08 < checked[~targets[:, :10].any(axis=1)].mean() <= 0.1
    assert [output.name for output in card.outputs if output.experimental] == ["hypertension"]
    assert (
        measure(Predictions.from_logits(card, logits, dataset), False)
        .outputs["referable"]
        .calibration_error
        < 0.04
    )


def test_a_paired_interval_tells_a_better_model_from_an_equal_one(dataset):
    good, equal, poor = (
        Predictions.from_logits(CARD, logits_for(dataset, n, s), dataset)
        for n, s in ((2, 1), (2, 2), (4, 3))
    )
    assert all(difference.estimate.low > 0 for difference in differences("a", good, "b", poor))
    assert all(d.estimate.low < 0 < d.estimate.high for d in differences("a", good, "b", equal))


def test_false_alarms_add_up_over_a_patients_two_eyes(dataset):
    results = np.array(["refer", "routine"] * (COUNT // 2))
    figures = {
        f.name: f.value for f in result_figures(dataset, results, set(), "all") if f.data == "all"
    }
    assert figures["Per photograph, refer or check when healthy"] == pytest.approx(0.5, abs=0.06)
    assert figures["Per patient, refer or check when healthy"] == 1


@pytest.mark.parametrize(("protocol", "trials"), [("folds", 5), ("sources", 2), ("cross", 2)])
def test_a_protocol_tests_each_photograph_once_and_never_on_its_own_patient(
    protocol, trials, dataset
):
    planned = list(plan_trials(dataset, protocol, 5, (0.8, 0.1, 0.1), 0))
    assert len(planned) == trials
    assert (sum(trial.splits == "test" for trial in planned) == 1).all()
    for trial in planned:
        sides = [set(dataset.groups[trial.splits == name]) for name in ("train", "val", "test")]
        assert all(sides)
        assert sum(map(len, sides)) == len(set().union(*sides))


def test_a_benchmark_of_architectures_saves_everything_and_resumes(classes, weights, tmp_path):
    arguments = (
        "--arch test_efficientnet --arch test_resnet --runs 2 --epochs 1 --set size=64 --batch 1 "
        "--paper-setup"
    )
    arguments = [
        "benchmark",
        str(classes),
        "--weights",
        str(weights),
        "--out",
        str(tmp_path),
        *arguments.split(),
    ]
    assert run(arguments) == 0
    rows = read_csv(tmp_path / "comparison.csv")
    assert [(row["setting"], row["trials"]) for row in rows] == [
        ("leak-free", "2"),
        ("papers' set-up", "2"),
    ] * 2
    assert all(row["accuracy_sd"] and float(row["ms_batch_1"]) > 0 for row in rows)
    assert (
        len(list(tmp_path.rglob("splits.csv"))) == len(list(tmp_path.rglob("predictions.csv"))) == 8
    )
    assert 'src="http' not in (tmp_path / "report.html").read_text()
    shutil.rmtree(tmp_path / "test_resnet leak-free" / "run 2")
    assert run(arguments) == 0
    assert [row["loss"] for row in read_csv(tmp_path / "comparison.csv")] == [
        row["loss"] for row in rows
    ]


def test_a_benchmark_of_models(classes, tmp_path, capsys):
    assert (
        run(
            [
                "benchmark",
                str(classes),
                "--model",
                "eff",
                "--model",
                "den",
                "--batch",
                "2",
                "--out",
                str(tmp_path),
            ]
        )
        == 0
    )
    assert [
        (row["model"], row["parameters_m"][:4]) for row in read_csv(tmp_path / "comparison.csv")
    ] == [("eff", "4.02"), ("den", "6.97")]
    assert "den less eff" in capsys.readouterr().out
