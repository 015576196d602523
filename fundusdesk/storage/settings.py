"""Settings: each user's own in a file, and the clinic's in the store that its staff share."""

import getpass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from fundusdesk.analysis.verdict import Result
from fundusdesk.errors import UserError
from fundusdesk.folders import data_folder
from fundusdesk.intake.naming import NamingRule
from fundusdesk.models.catalogue import DEFAULT_MODEL
from fundusdesk.models.model_file import ModelFile
from fundusdesk.saving import save_bytes
from fundusdesk.storage.privacy import make_store_folder
from fundusdesk.storage.store import STORE_FILE, Store

MAX_ADVICE = 600
DEFAULT_ADVICE: dict[str, str] = {
    "urgent": "Signs of sight-threatening diabetic eye disease were found. Please see an eye "
    "specialist urgently.",
    Result.REFER: "Signs of diabetic eye disease were found. Please see an eye specialist.",
    Result.UNGRADABLE: "The photographs did not show both eyes well enough. Please have them "
    "taken again, or see an eye specialist.",
    Result.CHECK: "Signs of another eye condition were found. Please have your eyes examined.",
    Result.ROUTINE: "Nothing that needs a referral was found. Please come again at your next "
    "screening, or sooner if your sight changes.",
}


class UserSettings(BaseModel):
    format_version: int = 1
    theme: Literal["system", "light", "dark"] = "system"
    model: str = DEFAULT_MODEL
    naming: dict[Path, str] = {}
    """By folder. One folder's rule could give another's photographs to the wrong patients."""
    grader: str = ""
    blind: bool = False
    recent: list[Path] = []
    shared_folder: Path | None = None
    last_hint: str = ""

    @classmethod
    def load(cls) -> "UserSettings":
        path = data_folder() / "settings.json"
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return cls()
        except (OSError, ValidationError) as error:
            # Defaults could point at another store than the clinic's, so they are not assumed.
            raise UserError(
                f"The settings in {path} are damaged. Correct or delete the file."
            ) from error

    def save(self) -> None:
        save_bytes(
            data_folder() / "settings.json", self.model_dump_json(indent=2).encode(), mode=0o600
        )

    @property
    def who(self) -> str:
        return self.grader or getpass.getuser()

    def rule_for(self, paths: list[Path]) -> NamingRule:
        rules = {self.naming.get(path, "usual") for path in paths}
        return NamingRule.parse(rules.pop()) if len(rules) == 1 else NamingRule()

    @property
    def store_path(self) -> Path:
        shared = self.shared_folder
        return shared / "FundusDesk records" if shared else data_folder() / "records"

    def open_store(self) -> Store:
        make_store_folder(self.store_path, shared=self.shared_folder is not None)
        return Store(self.store_path)


class Clinic(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    name: str = ""
    logo: bytes = b""
    advice: dict[str, str] = {}
    """Where the clinic's words differ from DEFAULT_ADVICE."""
    referral_thresholds: dict[str, float] = {}
    """By the first of a model's `referral_digests`."""

    @classmethod
    def load(cls, store: Store) -> "Clinic":
        rows = store.database.rows("SELECT value FROM settings WHERE name = 'clinic'")
        return cls.model_validate_json(rows[0][0]) if rows else cls()

    def save(self, store: Store, who: str) -> None:
        with store.database.writing() as connection:
            before, after = (
                c.model_dump_json(exclude={"logo"}) for c in (Clinic.load(store), self)
            )
            connection.execute(
                "INSERT OR REPLACE INTO settings VALUES ('clinic', ?)", [self.model_dump_json()]
            )
            store.log(who, "changed the clinic's settings", None, before, after)

    def referral_threshold(self, model: ModelFile) -> float | None:
        return self.referral_thresholds.get(model.referral_digests[0])

    def advice_for(self, outcome: str) -> str:
        return self.advice.get(outcome) or DEFAULT_ADVICE[outcome]


def clinic_on_this_pc() -> Clinic:
    """The name, logo and advice set in the window, without starting a store where there is none."""
    folder = UserSettings.load().store_path
    if not (folder / STORE_FILE).exists():
        return Clinic()
    with Store(folder) as store:
        return Clinic.load(store)
