"""The MNIST example, run as a user runs it, on the first pictures of Fashion-MNIST."""

import re
import runpy
import struct
import subprocess
import sys
from pathlib import Path

import pytest

import gradpy
from gradpy import nn

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def data(tmp_path_factory, fashion_mnist):
    folder = tmp_path_factory.mktemp("data")
    for split, train, count in ("train", True, 1280), ("t10k", False, 500):
        whole = fashion_mnist(train=train)
        images, labels = whole.data[:count].numpy().tobytes(), whole.targets[:count].byte().numpy().tobytes()
        (folder / f"{split}-images-idx3-ubyte").write_bytes(struct.pack(">4I", 2051, count, 28, 28) + images)
        (folder / f"{split}-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 2049, count) + labels)
    return folder


def train(data, out, *arguments):
    command = [sys.executable, ROOT / "examples/mnist/train.py", "--data", data, "--out", out, *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=1200
    )  # the kernels for hardware crawl in software


def accuracies(result):
    assert result.returncode == 0, result.stderr
    return [float(each) for each in re.findall(r"^test accuracy: (\d+\.\d\d)%$", result.stdout, re.MULTILINE)]


def test_cnn_learns_and_writes_its_results(data, tmp_path):
    result = train(data, tmp_path, "--epochs", "2")
    assert accuracies(result)[1] > 70
    assert gradpy.accelerator.get_device_name() in result.stdout
    assert (tmp_path / "fashion-cnn.png").read_bytes().startswith(b"\x89PNG")
    assert gradpy.load(tmp_path / "fashion-cnn.safetensors")["model"]["fc.weight"].shape == (10, 1568)


def test_resumed_run_equals_an_unbroken_one(data, tmp_path):
    whole = accuracies(train(data, tmp_path / "whole", "--model", "mlp", "--epochs", "2"))
    first = accuracies(train(data, tmp_path / "parts", "--model", "mlp", "--epochs", "1"))
    second = accuracies(train(data, tmp_path / "parts", "--model", "mlp", "--epochs", "2", "--resume"))
    assert first + second == whole
    one, other = (gradpy.load(tmp_path / name / "fashion-mlp.safetensors")["model"] for name in ("whole", "parts"))
    assert all(one[key].equal(other[key]) for key in one)


def test_resume_without_a_checkpoint_names_the_file(data, tmp_path):
    result = train(data, tmp_path, "--resume")
    assert result.returncode == 1
    assert "fashion-cnn.safetensors" in result.stderr and "Traceback" not in result.stderr


def test_a_fresh_run_keeps_the_last_checkpoint(data, tmp_path):
    gradpy.save("earlier", tmp_path / "fashion-mlp.safetensors")
    assert accuracies(train(data, tmp_path, "--model", "mlp", "--epochs", "1"))
    assert gradpy.load(tmp_path / "fashion-mlp.previous") == "earlier"


def test_compiled_run_equals_an_eager_one(data, tmp_path):
    eager = train(data, tmp_path / "eager", "--model", "mlp", "--epochs", "2")
    compiled = train(data, tmp_path / "compiled", "--model", "mlp", "--epochs", "2", "--compile")
    assert accuracies(compiled) == accuracies(eager) and "eagerly" not in compiled.stderr


def test_deep_model_learns_in_one_cycle_that_cannot_be_stretched(data, tmp_path):
    assert accuracies(train(data, tmp_path, "--model", "deep", "--epochs", "2"))[1] > 70
    result = train(data, tmp_path, "--model", "deep", "--epochs", "3", "--resume")
    assert result.returncode and "same --epochs" in result.stderr


@pytest.mark.parametrize("clothes", [True, False])
def test_the_recipe_teaches_a_small_network(fashion_mnist, on_cpu, clothes):
    recipe, whole = runpy.run_path(str(ROOT / "examples/mnist/recipe.py")), fashion_mnist(train=True)
    images, labels = whole.data[:1024, None] / 255, whole.targets[:1024]
    assert recipe["network"]()(images[:2]).shape == (2, 10)
    layers = nn.Conv2d(1, 8, 4, 4), nn.ReLU(), nn.Conv2d(8, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(200, 10)
    recipe["train"](model := nn.Sequential(*layers), images, labels, clothes, 80)
    assert all((each == labels).float().mean() > 0.5 for each in recipe["predictions"](model, images, clothes))
