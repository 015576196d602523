"""Build the frozen app from the wheel, smoke-test it, and pack its installers in dist/."""

import argparse
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from bootstrap import (
    PINNED,
    ROOT,
    install_system_libraries,
    installer,
    make_environment,
    minor_version,
    python_of,
)
from installers import HERE, Frozen, pack_linux, pack_macos, pack_windows, slim_linux

_CPU_LIMIT_MB = 500
_PYINSTALLER = "pyinstaller>=6.22.3"
_WINDOWS_TORCH = {"cpu": "cpu", "cuda": "cu132"}
# PyPI's torch for Linux always has CUDA.
_CONDA_TORCH = ["pytorch=*=cpu_generic*", "torchvision=*=cpu*", "libblas=*=*openblas"]


def prepare(folder: Path, flavour: str) -> list[str | Path]:
    """Make an environment with FundusDesk's libraries. Returns the command that runs its Python."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    libraries = [*project["dependencies"], _PYINSTALLER]
    python: list[str | Path] = [python_of(folder)]
    if (sys.platform, flavour) == ("linux", "cpu"):
        _make_conda_environment(folder)
        python = ["micromamba", "run", "--prefix", folder, "python"]
        # conda-forge's torch trails PyPI's, which would replace it. `doctor` tries the result.
        libraries = [name for name in libraries if not name.startswith("torch")]
    else:
        make_environment(folder)
    subprocess.run([*installer(folder, _WINDOWS_TORCH[flavour]), *libraries], check=True)
    return python


def _make_conda_environment(folder: Path) -> None:
    if not shutil.which("micromamba"):
        sys.exit("This flavour takes torch from conda-forge. Install micromamba first.")
    if minor_version(python_of(folder)) != PINNED:
        shutil.rmtree(folder, ignore_errors=True)
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(folder)]
        wanted = ["--override-channels", "--channel", "conda-forge", f"python={PINNED}", "pip"]
        subprocess.run([*create, *wanted, *_CONDA_TORCH], check=True)


def freeze(work: Path, flavour: str) -> str:
    """Returns the version that was built."""
    python = prepare(work / "environment", flavour)

    def run(*arguments: str | Path) -> None:
        assets = {"FUNDUSDESK_ASSETS": str(work / "assets")}
        subprocess.run([*python, *arguments], check=True, cwd=work, env=os.environ | assets)

    for stale in (work / "wheel", ROOT / "build" / "lib"):
        shutil.rmtree(stale, ignore_errors=True)
    run("-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "wheel", ROOT)
    (wheel,) = (work / "wheel").glob("*.whl")
    run("-m", "pip", "install", "--quiet", "--no-deps", "--force-reinstall", wheel)
    run(HERE / "assets.py", work / "assets")
    run("-m", "PyInstaller", "--noconfirm", "--log-level", "WARN", HERE / "fundusdesk.spec")
    return wheel.name.split("-")[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flavour", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--no-pack", action="store_true", help="Stop after the smoke test.")
    options = parser.parse_args()
    flavour = options.flavour
    if sys.platform == "darwin" and flavour == "cuda":
        parser.error("macOS has no CUDA. Its one flavour uses Apple's GPU.")
    if sys.platform == "linux":
        install_system_libraries()
    work, out = ROOT / "build" / flavour, ROOT / "dist"
    for folder in (work, out):
        folder.mkdir(parents=True, exist_ok=True)
    frozen = Frozen(work, out, freeze(work, flavour), flavour)
    if sys.platform == "linux":
        slim_linux(frozen)
    subprocess.run([frozen.app / "fundusdesk", "doctor"], check=True)
    if options.no_pack:
        return
    pack = {"linux": pack_linux, "win32": pack_windows, "darwin": pack_macos}[sys.platform]
    for file in pack(frozen):
        megabytes = file.stat().st_size / 1e6
        print(f"{file}: {megabytes:.0f} MB")
        if flavour == "cpu" and megabytes > _CPU_LIMIT_MB:
            sys.exit(f"That is over the {_CPU_LIMIT_MB} MB that the CPU flavour may have.")


if __name__ == "__main__":
    main()
