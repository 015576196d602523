import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest

from fundusdesk.cli import expand_wildcards
from fundusdesk.models.catalogue import find_model
from fundusdesk.models.model_file import save_model

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
RUNNING = f"{sys.version_info.major}.{sys.version_info.minor}"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "packaging")
    return import_module


@pytest.fixture
def bootstrap(script):
    return script("bootstrap")


def program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_without_root_one_message_names_what_to_install(bootstrap, monkeypatch):
    monkeypatch.setattr(
        bootstrap, "QT_LIBRARIES", {"libc.so.6": "libc6", "libabsent.so.1": "libabsent1"}
    )
    monkeypatch.setattr(bootstrap.shutil, "which", lambda name: name)
    monkeypatch.setattr(bootstrap.os, "geteuid", lambda: 1000)
    with pytest.raises(SystemExit, match="sudo apt-get install libabsent1"):
        bootstrap.install_system_libraries()


def test_the_pin_is_the_oldest_python_that_the_project_allows(bootstrap):
    assert PROJECT["project"]["requires-python"] == f">={bootstrap.PINNED}"


def test_under_another_python_the_pinned_one_is_fetched_or_named(bootstrap, tmp_path, monkeypatch):
    fetched = tmp_path / "fetched"
    monkeypatch.setattr(bootstrap, "PINNED", "3.99")
    monkeypatch.setattr(bootstrap, "uv", lambda: [tmp_path / "uv"])
    program(tmp_path / "uv", "exit 2")
    with pytest.raises(SystemExit, match=r"^FundusDesk needs Python 3\.99\. Install it"):
        bootstrap.pinned_python()
    program(tmp_path / "uv", f'[ "$2" = install ] && touch {fetched}; ls {fetched}')
    assert bootstrap.pinned_python() == fetched


def test_only_an_environment_of_another_python_is_replaced(bootstrap, tmp_path, monkeypatch):
    monkeypatch.setattr(bootstrap, "PINNED", RUNNING)
    (stamp := tmp_path / "installed").touch()
    for version, kept in ((RUNNING, True), ("3.11", False)):
        python = program(bootstrap.python_of(tmp_path), f"echo {version}")
        bootstrap.make_environment(tmp_path)
        assert (stamp.exists(), bootstrap.minor_version(python)) == (kept, RUNNING)
    subprocess.run([python, "-c", "import pip"], check=True)


def test_on_windows_torch_is_chosen_for_the_card(bootstrap, monkeypatch):
    monkeypatch.setattr(bootstrap, "uv", lambda: ["uv"])
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        command = bootstrap.installer(Path(".venv"))
    assert (command[:3], command[-2:]) == (["uv", "pip", "install"], ["--torch-backend", "auto"])


def test_wildcards_are_expanded_as_windows_users_expect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("[a]").mkdir()
    for name in ("2.jpg", "1.jpg", "[a]/3.jpg"):
        Path(name).touch()
    given, kept = ["*.jpg", "[a]/?.jpg"], ["*.png", "[12].jpg", "--naming", "{patient}_*"]
    assert expand_wildcards(given + kept) == ["1.jpg", "2.jpg", str(Path("[a]/3.jpg")), *kept]


def test_the_release_check_fails_a_model_that_got_worse(
    script, classes, tmp_path, monkeypatch, capsys
):
    check, arguments = script("check_models"), [str(classes), "--model", "eff"]
    (recorded := tmp_path / "figures.json").write_text("{}")
    monkeypatch.setattr(check, "RECORDED", recorded)
    assert [check.main([*arguments, "--record"]), check.main(arguments)] == [0, 0]
    assert ".jpg" not in recorded.read_text()

    model = find_model("eff")
    outputs = [
        output.model_copy(update={"shift": -50}) if output.name in ("dr", "referable") else output
        for output in model.card.outputs
    ]
    card = model.card.model_copy(update={"outputs": tuple(outputs)})
    worse = save_model(tmp_path / "worse", card, model.network(), {})
    monkeypatch.setattr(check, "find_model", lambda _: worse)
    assert check.main(arguments) == 1
    assert "dr sensitivity FELL" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("now", "passes"),
    [
        ({"a: photographs": 9, "a: dr auroc": 0.899}, True),
        ({"a: photographs": 9, "a: dr auroc": 0.89}, False),
        ({"a: photographs": 10, "a: dr auroc": 0.9}, False),
        ({"a: photographs": 9}, False),
        ({"a: photographs": 9, "a: dr auroc": 0.9, "a: oedema auroc": 0.5}, False),
    ],
)
def test_the_release_check_compares_like_with_like(now, passes, script):
    recorded = {"a: photographs": 9, "a: dr auroc": 0.9}
    assert (not any(script("check_models").objections(recorded, now))) == passes
