"""A new model beside the one in use, on the same photographs."""

from collections.abc import Generator

from fundusdesk.models.model_file import ModelFile
from fundusdesk.progress import Notice, Progress
from fundusdesk.workers import Device
from fundusdesk_trainer.data.dataset import Dataset
from fundusdesk_trainer.evaluation.common_task import NoCommonTaskError
from fundusdesk_trainer.evaluation.evaluate import Outcomes, evaluate_models, outcomes_of
from fundusdesk_trainer.evaluation.paired import Difference, differences


def side_by_side(
    new: ModelFile, current: ModelFile, dataset: Dataset, healthy: set[str], device: Device
) -> Generator[Progress | Notice, None, tuple[Outcomes, Outcomes, list[Difference]]]:
    """The results of each, and the new one's gains where the two have a task in common."""
    try:
        ours, theirs = yield from evaluate_models([new, current], dataset, 0, healthy, device)
    except NoCommonTaskError:
        own = yield from outcomes_of(new, dataset, healthy, device)
        return own, (yield from outcomes_of(current, dataset, healthy, device)), []
    gains = differences("new", ours.predictions, "current", theirs.predictions)
    return ours.evaluation, theirs.evaluation, gains
