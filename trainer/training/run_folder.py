"""A run on disk. The window follows a training only through these files."""

import json
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from fundusdesk.errors import UserError, explain
from fundusdesk.folders import data_folder
from fundusdesk.progress import Notice, Progress
from fundusdesk.workers import own_command

State = Literal["running", "finished", "failed", "stopped"]

_PROGRESS_SECONDS = 0.3
_CANCELLED = "Stopped on request."


class CancelledError(UserError):
    pass


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def new(cls) -> "RunFolder":
        return cls(data_folder() / "runs" / datetime.now().strftime("%Y-%m-%d %H.%M.%S"))

    @classmethod
    def all(cls) -> list["RunFolder"]:
        """Those started from the window, latest first."""
        found = sorted((data_folder() / "runs").glob("*/settings.json"), reverse=True)
        return [cls(settings.parent) for settings in found]

    @property
    def name(self) -> str:
        """That of its model."""
        with suppress(OSError, ValueError, KeyError):
            return str(json.loads(self.settings.read_bytes())["name"])
        return self.path.name

    @property
    def settings(self) -> Path:
        return self.path / "settings.json"

    @property
    def model(self) -> Path:
        """Written last, so that it marks the run as finished."""
        return self.path / "model.safetensors"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def splits(self) -> Path:
        return self.path / "splits.csv"

    def events(self) -> list[dict[str, Any]]:
        events = []
        with suppress(FileNotFoundError):
            for line in (self.path / "events.jsonl").read_bytes().splitlines():
                with suppress(ValueError):  # a line cut off by a kill or a full disk
                    events.append(json.loads(line))
        return events

    def progress(self) -> Progress | None:
        try:
            return Progress(**json.loads((self.path / "progress.json").read_bytes()))
        except (OSError, ValueError):  # not written yet, or being written
            return None

    def state(self) -> State:
        if self.model.exists():
            return "finished"
        try:
            with FileLock(self.path / "lock", timeout=0):
                last = self.events()[-1:]
        except Timeout:
            return "running"
        return "failed" if last and last[0]["kind"] == "error" else "stopped"

    def start_process(self) -> "subprocess.Popen[bytes]":
        """Train, or go on training, in a process that a crash of either side cannot take along."""
        return subprocess.Popen(
            [*own_command(), "train", "--out", str(self.path), "--background"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0)
            | getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
        )

    def cancel(self) -> None:
        """Asks whichever process is training, even one that an earlier window started."""
        (self.path / "cancel").touch()

    def delete(self) -> None:
        if self.state() == "running":
            raise UserError("Stop the run before deleting it.")
        shutil.rmtree(self.path)

    @contextmanager
    def recording(self) -> Iterator["_Recorder"]:
        """Hold the run for one process, and note how it ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / "lock", timeout=1).acquire()
        except Timeout as error:
            raise UserError(f"Another process is training in {self.path}.") from error
        with lock:
            (self.path / "cancel").unlink(missing_ok=True)
            recorder = _Recorder(self.path)
            try:
                yield recorder
            except CancelledError:
                recorder.write("notice", text=_CANCELLED)
                raise
            except Exception as error:
                recorder.write("error", text=explain(error))
                raise


class _Recorder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._step, self._due = "", 0.0

    def __call__(self, event: Any) -> None:
        if isinstance(event, Progress):
            if event.step == self._step and time.monotonic() < self._due:
                return
            self._step, self._due = event.step, time.monotonic() + _PROGRESS_SECONDS
            with suppress(OSError):
                (self._folder / "progress.json").write_text(json.dumps(asdict(event)))
        elif isinstance(event, Notice):
            self.write("notice", text=event.text)
        else:
            self.write("epoch", **event.model_dump())
        if (self._folder / "cancel").exists():
            raise CancelledError(f"{_CANCELLED} The same command goes on from the last epoch.")

    def write(self, kind: str, **fields: object) -> None:
        with suppress(OSError), (self._folder / "events.jsonl").open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps({"kind": kind, **fields}))
