"""Second looks at a photograph on record, by other models and other heat maps. None is saved."""

from collections.abc import Generator

from fundusdesk.analysis.preprocess import field_for
from fundusdesk.analysis.results import Analysis, Scores
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.errors import UserError
from fundusdesk.imaging.overlay import HeatMap
from fundusdesk.imaging.picture import Pixels
from fundusdesk.models.catalogue import list_models
from fundusdesk.models.model_file import ModelFile
from fundusdesk.services.screeners import Screeners
from fundusdesk.storage.settings import UserSettings
from fundusdesk.storage.store import Store


def compare(
    store: Store, settings: UserSettings, screeners: Screeners, photograph: Photograph
) -> Generator[tuple[str, Analysis, Pixels], None, None]:
    """Each model's name and analysis, with the frame. All see it without the dust that it had."""
    content = store.copies.read(photograph)
    for name, model in list_models().items():
        field = field_for(content, model.card.preprocessing)
        screener = screeners.get(store, name, settings.device)
        yield name, screener.screen(field, photograph.analysis.dust), field.picture.pixels


def explain(store: Store, photograph: Photograph, method: str, output: str) -> HeatMap:
    from fundusdesk.analysis.explain import explain_with  # torch is slow to import

    model = _model_behind(photograph, output)
    if model is None:
        used = photograph.analysis.model.name
        raise UserError(f"{method} needs {used} as it was then, which is no longer installed.")
    peak = int(store.heat(photograph)[output].levels.max())
    return explain_with(method, model, store.copies.read(photograph), output, peak)


def _model_behind(photograph: Photograph, output: str) -> ModelFile | None:
    stages = photograph.analysis.stages.values()
    digests = [s.digest for s in stages if isinstance(s, Scores) and output in s.probabilities]
    installed = (model for model in list_models().values() if model.digest in digests)
    return next((model for model in installed if output in model.card.output_names), None)
