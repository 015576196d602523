"""Set FundusDesk up in `.venv`, then open it or test it.

python3 packaging/bootstrap.py run [ARGUMENTS...]
python3 packaging/bootstrap.py test [PYTEST ARGUMENTS...]
"""

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"

QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
"""What Qt needs of a Linux system, with the Debian package of each."""
FONTS = ("fonts-noto-core", "fonts-noto-cjk")
"""So that a name in any script prints."""


def python_of(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _is_missing(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return True
    return False


def install_system_libraries() -> None:
    missing = {name: package for name, package in QT_LIBRARIES.items() if _is_missing(name)}
    packages = list(missing.values())
    fonts = [font.name for font in Path("/usr/share/fonts").rglob("*.[ot]t[fc]")]
    # Someone who has any font, and needs nothing else, is not sent to an administrator.
    if not any("CJK" in font for font in fonts) and (packages or not fonts or not os.geteuid()):
        packages += FONTS
    if not shutil.which("apt-get"):
        if missing:
            sys.exit(f"Install the packages that hold these libraries: {' '.join(missing)}")
        return
    if not ENVIRONMENT.exists() and find_spec("ensurepip") is None:
        packages.append("python3-venv")
    if packages and os.geteuid():
        sys.exit(f"Run this first, then try again:\n  sudo apt-get install {' '.join(packages)}")
    if packages:
        unattended = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(["apt-get", "install", "-qqy", *packages], check=True, env=unattended)


def install_project() -> None:
    """Again only when pyproject.toml has changed, or the checkout has moved."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / "installed"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing FundusDesk in .venv. The first time takes a few minutes.", flush=True)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [str(python_of(ENVIRONMENT)), "-m", "pip", "install", "--quiet"]
    subprocess.run([*pip, "--editable", ".[dev]"], check=True, cwd=ROOT)
    stamp.write_text(wanted)


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("FundusDesk needs Python 3.11 or later.")
    if sys.argv[1:2] not in (["run"], ["test"]):
        sys.exit(__doc__)
    try:
        if sys.platform == "linux":
            install_system_libraries()
        install_project()
    except subprocess.CalledProcessError:
        sys.exit("The set-up failed. The lines above say why.")
    python, arguments = python_of(ENVIRONMENT), sys.argv[2:]
    if sys.argv[1] == "test":
        return subprocess.call([python, "-m", "pytest", *arguments], cwd=ROOT)
    return subprocess.call([python, "-P", "-m", "fundusdesk", *arguments])


if __name__ == "__main__":
    sys.exit(main())
