"""Everything that a run needs, saved as a file that repeats it."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fundusdesk.errors import UserError
from fundusdesk.saving import save_bytes
from fundusdesk.workers import Device
from fundusdesk_trainer.data.sources import SourceSpec
from fundusdesk_trainer.data.tasks import Task
from fundusdesk_trainer.training.recipes import Recipe, settings_error

FORMAT_VERSION = 1


class RunSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: int = Field(FORMAT_VERSION, le=FORMAT_VERSION)
    name: str
    data: tuple[SourceSpec, ...] = Field(min_length=1)
    task: Task = Task()
    arch: str
    recipe_name: str
    recipe: Recipe
    seed: int = Field(0, ge=0)
    device: Device = "auto"
    weights: Path | None = None
    """A folder of ImageNet weights, for an offline PC."""
    confirmed: bool = False
    """Train even where the reading of the labels is in doubt."""

    @classmethod
    def load(cls, path: Path) -> "RunSettings":
        try:
            return cls.model_validate_json(path.read_text("utf-8-sig"))
        except ValidationError as error:
            raise UserError(f"{path}: {settings_error(error)}") from error

    def save(self, path: Path) -> None:
        save_bytes(path, self.model_dump_json(indent=2).encode())

    def same_run(self, other: "RunSettings") -> bool:
        """A run may go on on another device, and is not asked about its labels again."""
        return self == other.model_copy(update={"device": self.device, "confirmed": self.confirmed})
