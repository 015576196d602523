"""The `fundusdesk` command. Each command imports what it needs only when it runs."""

import glob
import logging
import multiprocessing
import os
import sys
from collections.abc import Callable, Sequence

import typer

from fundusdesk import __version__
from fundusdesk.commands import (
    checks,
    clinic_audit,
    due,
    evaluate,
    models,
    outlines,
    register,
    screen,
    train,
    window,
)
from fundusdesk.commands.console import complain
from fundusdesk.errors import UserError, explain
from fundusdesk.folders import cache_folder
from fundusdesk.logs import log_file, start_logging

WRONG_CALL = 2
INTERRUPTED = 130

app = typer.Typer(
    help="Screen fundus photographs. `fundusdesk [PATH...]` opens the window.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., object]] = {
    "open": window.open_window,
    "screen": screen.screen,
    "watch": screen.watch,
    "register": register.register,
    "due": due.due,
    "clinic-audit": clinic_audit.clinic_audit,
    "models": models.models,
    "audit": train.audit,
    "train": train.train,
    "evaluate": evaluate.evaluate,
    "benchmark": evaluate.benchmark,
    "train-outlines": outlines.train_outlines,
    "evaluate-outlines": outlines.evaluate_outlines,
    "doctor": checks.doctor,
    "speed": checks.speed,
    "bundle": train.bundle,
}
for _name, _command in _COMMANDS.items():
    app.command(_name)(_command)


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    if list(arguments) == ["--version"]:
        print(f"FundusDesk {__version__}")
        return 0
    if not arguments or arguments[0] not in (*_COMMANDS, "-h", "--help"):
        arguments = ["open", *arguments]
    try:
        start_logging()
        os.environ.setdefault("MPLCONFIGDIR", str(cache_folder() / "matplotlib"))
        return int(app(arguments, prog_name="fundusdesk", standalone_mode=False) or 0)
    except (UserError, OSError) as error:
        place = f": {error.filename}" if isinstance(error, OSError) and error.filename else ""
        complain(explain(error) + place)
        return WRONG_CALL
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except Exception as error:
        if hasattr(error, "format_message"):  # the parser's own
            complain(error.format_message())
            return WRONG_CALL
        logging.getLogger(__name__).exception("Unexpected error")
        complain(f"Unexpected error: {explain(error)}. Details are in {log_file()}.")
        return 1


def expand_wildcards(arguments: Sequence[str]) -> list[str]:
    """Windows' shells leave this to the program. What matches no file stays as it is."""

    def matches(argument: str) -> list[str]:
        if not {"*", "?"} & set(argument):
            return []
        return sorted(glob.glob(argument.replace("[", "[[]")))  # there, a bracket is just a bracket

    return [word for argument in arguments for word in matches(argument) or [argument]]


def main() -> None:
    for name in ("stdout", "stderr"):  # a windowed build has none, and libraries write to them
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    multiprocessing.freeze_support()
    sys.exit(run(expand_wildcards(sys.argv[1:]) if os.name == "nt" else sys.argv[1:]))
