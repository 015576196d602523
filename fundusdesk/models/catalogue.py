"""The models to choose from: those bundled, and those that the user added."""

import logging
import re
from itertools import count
from pathlib import Path

from fundusdesk.errors import UserError
from fundusdesk.folders import RESOURCES, data_folder
from fundusdesk.models.model_file import ModelFile, digest_of
from fundusdesk.saving import save_bytes

DEFAULT_MODEL = "eff"
BUNDLED_MODELS = ("eff", "den", "eff+den")
BUNDLED_FOLDER = RESOURCES / "models"
SUFFIX = ".safetensors"

_log = logging.getLogger(__name__)


def bundled_path(name: str, folder: Path = BUNDLED_FOLDER) -> Path:
    return folder / f"{name}{SUFFIX}"


def user_models_folder() -> Path:
    return data_folder() / "models"


def list_models() -> dict[str, ModelFile]:
    """Models by name, bundled ones first. A model that the user added goes by its file's name."""
    models = {name: ModelFile.open(bundled_path(name)) for name in BUNDLED_MODELS}
    for path in sorted(user_models_folder().glob(f"*{SUFFIX}")):
        try:
            models.setdefault(path.stem, ModelFile.open(path))
        except UserError:
            _log.exception("Passed over a model that cannot be opened")
    return models


def find_model(name_or_file: str) -> ModelFile:
    if name_or_file in BUNDLED_MODELS:
        return ModelFile.open(bundled_path(name_or_file))
    if Path(name_or_file).is_file():
        return ModelFile.open(Path(name_or_file))
    models = list_models()
    if name_or_file not in models:
        raise UserError(f"No model or file is named {name_or_file!r}. Models: {', '.join(models)}.")
    return models[name_or_file]


def add_model(file: Path) -> str:
    """Copy a model into the list, beside any other of its name. Returns its name there."""
    model = ModelFile.open(file)
    model.head()  # a file whose weights do not fit is refused now, not in the middle of a clinic
    listed = list_models()
    content = model.standalone_bytes()
    digests = (model.digest, digest_of(content))
    if same := [name for name, other in listed.items() if other.digest in digests]:
        return same[0]
    stem = re.sub(r"[^\w+ -]+", "_", model.card.name).strip()[:60] or "model"
    names = (stem if number == 1 else f"{stem} {number}" for number in count(1))
    taken = {name.casefold() for name in listed}
    name = next(name for name in names if name.casefold() not in taken)
    save_bytes(user_models_folder() / f"{name}{SUFFIX}", content)
    return name


def remove_model(name: str) -> None:
    if name in BUNDLED_MODELS or name not in list_models():
        raise UserError(f"{name!r} is not a model that was added, so it cannot be removed.")
    list_models()[name].path.unlink()
