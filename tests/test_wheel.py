"""The wheel is complete: it runs kernels away from the checkout."""

import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder


def test_wheel_carries_its_kernels(tmp_path):
    (wheel,) = WheelBuilder(str(Path(__file__).parents[1])).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    code = "import gradpy; print(gradpy.__file__, (gradpy.ones(2, 3) @ gradpy.ones(3)).tolist())"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert output.strip() == f"{tmp_path / 'gradpy' / '__init__.py'} [3.0, 3.0]"
    assert (tmp_path / "gradpy" / "py.typed").exists()
