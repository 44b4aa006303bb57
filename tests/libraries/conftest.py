"""These tests are PyTorch programs, and run where `torch` is the stand-in: see `make test-libraries`.

Their answers are the real PyTorch's. To record those, run them with `--record` where that is installed.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch

ANSWERS = Path(__file__).with_name("answers.json")

os.environ["TOKENIZERS_PARALLELISM"] = "false"


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="write the answers, with the real PyTorch")


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: needs only the libraries of quick.txt, and downloads nothing")
    if config.getoption("record") == torch.__version__.endswith("+gradpy"):
        raise pytest.UsageError("the tests need the stand-in, and --record needs the real PyTorch")


@pytest.fixture(scope="session")
def answers(request):
    known = json.loads(ANSWERS.read_text())
    yield known
    if request.config.getoption("record"):
        rows = [f"{json.dumps(name)}: {json.dumps(values)}" for name, values in sorted(known.items())]
        ANSWERS.write_text("{\n" + ",\n".join(rows) + "\n}\n")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


@pytest.fixture
def expect(request, answers):
    """`expect(values...)`, once in a test, compares numbers and tensors with PyTorch's."""

    def compare(*values, tolerance=1e-3):
        found = [number for each in values for number in _numbers(each)]
        name = f"{request.path.stem.removeprefix('test_')}: {request.node.name.removeprefix('test_')}"
        assert found and np.isfinite(found).all()
        if request.config.getoption("record"):
            answers[name] = [each if isinstance(each, int) else float(f"{each:.6g}") for each in found]
        exact = [i for i, each in enumerate(answers[name]) if isinstance(each, int)]
        assert found == pytest.approx(answers[name], rel=tolerance, abs=tolerance / 10)
        assert [found[i] for i in exact] == [answers[name][i] for i in exact]

    return compare


def _numbers(value):
    """A large tensor is told by its size, its mean magnitude and three of its elements, picked across it."""
    if isinstance(value, (list, tuple)):
        return [number for each in value for number in _numbers(each)]
    flat = np.ravel(value.tolist() if isinstance(value, torch.Tensor) else value)
    if len(flat) <= 24:
        return flat.astype(int).tolist() if flat.dtype == bool else flat.tolist()
    return [len(flat), np.abs(flat).mean().item(), *flat[[1, len(flat) * 3 // 7, -2]].astype(float).tolist()]
