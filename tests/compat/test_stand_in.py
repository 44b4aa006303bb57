"""`gradpy stand-in`, in real environments. tests/libraries/ runs libraries on it."""

import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

import gradpy
from gradpy.compat import stand_in

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the environment is made of symbolic links")


@pytest.fixture
def python(tmp_path):
    """Runs the Python of an environment that has all of this one's packages but PyTorch."""
    venv.create(tmp_path / "env")
    packages = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "env"}))
    for each in Path(sysconfig.get_path("purelib")).iterdir():
        if not each.name.startswith(("torch", "functorch", "__pycache__")):
            (packages / each.name).symlink_to(each)
    environment = os.environ | {"PYTHONPATH": str(Path(gradpy.__file__).parents[1])}

    def python(*arguments, **variables):
        command = [tmp_path / "env/bin/python", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment | variables, capture_output=True, text=True)
        return done.stdout.strip() if done.returncode == 0 else done.stderr

    return python


def test_install_use_and_uninstall(python):
    assert python("-m", "gradpy", "stand-in", "--offline").startswith("Installed torch 2.13.0+gradpy")
    code = (
        "import importlib.metadata, torchvision, torch.nn, gradpy; x = torch.ones(1); "
        "print(importlib.metadata.version('torch'), torch.nn is gradpy.nn, torchvision.transforms.ToTensor.__name__, "
        "x.device, x.cuda().device)"
    )
    assert python("-c", code) == "2.13.0+gradpy True ToTensor cpu cuda:0"
    assert python("-c", code, GRADPY_DEFAULT_DEVICE="gpu").endswith("cuda:0 cuda:0")
    python("-m", "pip", "uninstall", "--yes", "torch")
    assert "No module named 'torch'" in python("-c", "import torch")


def test_a_real_pytorch_stays():
    done = subprocess.run([sys.executable, "-m", "gradpy", "stand-in"], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("PyTorch 2.13.0") and "Traceback" not in done.stderr


def test_the_wheel_is_the_same_each_time_and_requires_nothing(tmp_path):
    first, second = (stand_in.write_wheel("torch", tmp_path / name) for name in "ab")
    assert first.read_bytes() == second.read_bytes()
    assert b"Requires" not in zipfile.ZipFile(first).read("torch-2.13.0+gradpy.dist-info/METADATA")


def test_gradpy_run_shows_the_same_metadata(printed):
    code = "import importlib.metadata as m; print(m.distribution('torch').read_text('METADATA'))"
    assert printed(code) == stand_in.metadata("torch").strip()
