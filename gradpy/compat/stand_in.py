"""`gradpy stand-in`: installs a tiny distribution named `torch` that is gradpy, and a torchvision to go with it."""

from __future__ import annotations

import base64
import hashlib
import importlib.metadata
import importlib.util
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from gradpy.compat.version import TORCH, TORCHVISION

_VERSIONS = {"torch": TORCH, "torchvision": TORCHVISION}
_REAL_TORCHVISION = TORCHVISION.partition("+")[0]  # later ones pin a later torch, for which pip would drop ours

# It does not require `gradpy`, as an installer would fetch the unrelated package of that name.
_MODULE = '''"""Made by `python -m gradpy stand-in`: this package is gradpy. `pip uninstall {name}` removes it."""

from gradpy.compat.aliases import stand_in

stand_in(__name__, start_on_cpu={is_torch})
'''
_WHEEL = "Wheel-Version: 1.0\nGenerator: gradpy\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(name: str, folder: Path) -> Path:
    """Write the wheel that stands for `torch` or `torchvision`."""
    stem = f"{name}-{_VERSIONS[name]}"
    files = {
        f"{name}/__init__.py": _MODULE.format(name=name, is_torch=name == "torch"),
        f"{stem}.dist-info/METADATA": metadata(name),
        f"{stem}.dist-info/WHEEL": _WHEEL,
        f"{stem}.dist-info/top_level.txt": f"{name}\n",
    }
    record = "".join(f"{path},sha256={_digest(text)},{len(text)}\n" for path, text in files.items())
    files[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel := folder / f"{stem}-py3-none-any.whl", "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)  # undated, so that a lock file's hash stays right
    return wheel


def metadata(name: str) -> str:
    return (
        f"Metadata-Version: 2.1\nName: {name}\nVersion: {_VERSIONS[name]}\n"
        f"Summary: gradpy, standing in for {name}\nClassifier: Private :: Do Not Upload\n"
    )


def _digest(text: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")


def _installed(name: str) -> str | None:
    """The version in the environment. Those that `gradpy run` puts on the path do not count."""
    path = [each for each in sys.path if Path(each).parent != Path(__file__).parent]
    return next((each.version for each in importlib.metadata.distributions(name=name, path=path)), None)


def _installer() -> list[str]:
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--quiet", "--python", sys.executable]
    raise RuntimeError("found neither pip nor uv. Write the wheel with --wheel FOLDER, and install that.")


def _install(*arguments: str) -> bool:
    return subprocess.run([*_installer(), "--no-deps", *arguments]).returncode == 0


def _install_own(name: str) -> None:
    with tempfile.TemporaryDirectory() as folder:  # by name, so that `pip freeze` lists no path that is gone
        write_wheel(name, Path(folder))
        if not _install("--no-index", "--find-links", folder, f"{name}=={_VERSIONS[name]}"):
            raise RuntimeError(f"could not install {name} into {sys.prefix}")


def install(real_torchvision: bool = True) -> None:
    """Install into the environment of this Python, unless it has the real PyTorch."""
    present = _installed("torch")
    if present and not present.endswith("+gradpy"):
        raise RuntimeError(
            f"PyTorch {present} is installed in {sys.prefix}, and stays. Use another environment, uninstall it first, "
            "or use `gradpy run`, which changes nothing."
        )
    _install_own("torch")
    vision = _installed("torchvision") or ""
    if vision.partition("+")[0] != _REAL_TORCHVISION or (real_torchvision and vision == TORCHVISION):
        if not real_torchvision:
            _install_own("torchvision")
        elif not _install(f"torchvision==={_REAL_TORCHVISION}"):
            _install_own("torchvision")
            print(f"Could not get torchvision {_REAL_TORCHVISION}: gradpy.vision stands for it until a run that can.")
    importlib.invalidate_caches()
    print(f"Installed torch {TORCH} and torchvision {_installed('torchvision')} in {sys.prefix}")
