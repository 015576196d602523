"""Settings: each user's own in a file, and the clinic's in the store that its staff share."""

import getpass
import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.history import Action, State
from fundusdesk.errors import UserError
from fundusdesk.folders import data_folder
from fundusdesk.models.catalogue import DEFAULT_MODEL
from fundusdesk.saving import save_bytes
from fundusdesk.storage.history import log
from fundusdesk.storage.permissions import make_store_folder
from fundusdesk.storage.records import Records
from fundusdesk.storage.store import STORE_FILE, Store, unheard
from fundusdesk.storage.version_2 import Report
from fundusdesk.workers import Device

MAX_ADVICE = 600
MAX_CONTACT = 240
CONTACT_LINES = 4
DEFAULT_ADVICE: dict[str, str] = {
    "urgent": "Signs of a condition that can threaten your sight were found. Please see an eye "
    "specialist urgently.",
    Result.REFER: "Signs of eye disease were found. Please see an eye specialist.",
    Result.UNGRADABLE: "The photographs did not show both eyes well enough. Please have them "
    "taken again, or see an eye specialist.",
    Result.CHECK: "Possible signs of an eye condition were found. Please have your eyes examined.",
    Result.ROUTINE: "Nothing that needs a referral was found. Please come again at your next "
    "screening, or sooner if your sight changes.",
}


class UserSettings(BaseModel):
    format_version: int = 1
    theme: Literal["system", "light", "dark"] = "system"
    model: str = DEFAULT_MODEL
    device: Device = "auto"
    naming: dict[Path, str] = {}
    """By folder. One folder's rule could give another's photographs to the wrong patients."""
    grader: str = ""
    graders: list[str] = []
    """Those who have worked under this account, latest first."""
    blind: bool = False
    recent: list[Path] = []
    camera_folder: Path | None = None
    shared_folder: Path | None = None
    last_hint: str = ""

    @classmethod
    def load(cls) -> "UserSettings":
        path = data_folder() / "settings.json"
        try:
            return cls.model_validate(json.loads(path.read_bytes()))
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError) as error:
            # Defaults could point at another store than the clinic's, so they are not assumed.
            raise UserError(
                f"The settings in {path} are damaged. Correct or delete the file."
            ) from error

    def save(self) -> None:
        """By way of `json`, which can spell a folder whose name is not Unicode."""
        naming = {str(folder): rule for folder, rule in self.naming.items()}
        text = json.dumps(dict(self) | {"naming": naming}, indent=2, default=str)
        save_bytes(data_folder() / "settings.json", text.encode(), mode=0o600)

    @property
    def who(self) -> str:
        return self.grader or getpass.getuser()

    @property
    def store_path(self) -> Path:
        shared = self.shared_folder
        return shared / "FundusDesk records" if shared else data_folder() / "records"

    def open_store(self, report: Report = unheard) -> Store:
        make_store_folder(self.store_path, shared=self.shared_folder is not None)
        return Store(self.store_path, report)


class Clinic(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    name: str = ""
    contact: str = ""
    """Its address, telephone and email, on a few lines, as letters print them."""
    logo: bytes = b""
    advice: dict[str, str] = {}
    """Where the clinic's words differ from DEFAULT_ADVICE."""
    referral_thresholds: dict[str, float] = {}
    """By the first of a model's `referral_digests`. `services.thresholds` applies them."""

    @classmethod
    def load(cls, records: Records) -> "Clinic":
        return cls.model_validate_json(read_setting(records, "clinic") or "{}")

    def save(self, records: Records, who: str) -> None:
        with records.transaction():
            before, after = (
                State(text=clinic.model_dump_json(exclude={"logo"}))
                for clinic in (Clinic.load(records), self)
            )
            write_setting(records, "clinic", self.model_dump_json())
            log(records, who, Action.SETTINGS_CHANGED, None, before, after)

    def advice_for(self, outcome: str) -> str:
        return self.advice.get(outcome) or DEFAULT_ADVICE[outcome]


def clinic_on_this_pc() -> Clinic:
    """The name, logo and advice set in the window, without starting a store where there is none."""
    folder = UserSettings.load().store_path
    if not (folder / STORE_FILE).exists():
        return Clinic()
    with Store(folder) as store:
        return Clinic.load(store)


def read_setting(records: Records, name: str) -> str | None:
    value: str | None = records.database.value("SELECT value FROM settings WHERE name = ?", name)
    return value


def write_setting(records: Records, name: str, value: str) -> None:
    with records.transaction():
        records.database.rows("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value)
