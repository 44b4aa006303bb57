"""Fixtures for every test. Without an adapter the suite fails: it never skips the GPU."""

import contextlib
import dataclasses
import functools
import gc
import os
import signal
from pathlib import Path

import hypothesis
import ml_dtypes  # noqa: F401, so that NumPy knows its types by name
import pytest
import smallest_gpu

import gradpy
from gradpy.backends.gpu.runtime import shaders
from gradpy.backends.registry import gpu_backend

collect_ignore = ["libraries"]  # they run in an environment of their own

os.environ["GRADPY_TUNING"] = str(Path(__file__).with_name("absent.json"))  # the tests are of the defaults
os.environ.setdefault("GALLIVM_PERF", "nopt")  # most kernels run once here, so lavapipe's optimiser only costs time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores Ctrl-C, and so would its children

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
hypothesis.settings.register_profile("thorough", deadline=None, max_examples=500)
hypothesis.settings.load_profile("quick")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk PyTorch and every test


@pytest.fixture(scope="session")
def gpu():
    """The default adapter's backend. `gpu.stream.launches` counts the kernels launched."""
    return gpu_backend()


@pytest.fixture(autouse=True)
def seeded(gpu):
    gradpy.manual_seed(0)


@pytest.fixture(params=["gpu", "cpu"])
def device(request):
    """Runs a test with each of these as the default device."""
    with gradpy.device(request.param):
        yield request.param


@pytest.fixture
def on_cpu():
    with gradpy.device("cpu"):
        yield


@pytest.fixture(scope="session")
def limited(gpu):
    """`with limited(groups=2):` plans kernels as if the adapter had those limits."""
    known = {}

    @contextlib.contextmanager
    def lower(**changes):
        real = gpu.limits
        # Limits key the caches by identity, so equal changes must give one object.
        gpu.limits = known.setdefault((real, *changes.items()), dataclasses.replace(real, **changes))
        try:
            yield
        finally:
            gpu.limits = real

    return lower


@pytest.fixture
def many_bindings(gpu):
    """For a test that counts launches which many tensors share."""
    if gpu.limits.bindings < 29:
        pytest.skip("with few bindings, fewer tensors share a launch")


@pytest.fixture
def smallest(limited, monkeypatch):
    """Plans for 8 bindings, no 64-bit integers and the hardware kernels, and makes division and roots inexact."""
    monkeypatch.setattr(shaders, "kernel", smallest_gpu.inexact_kernel)
    with limited(**smallest_gpu.LIMITS):
        yield


@pytest.fixture(scope="session")
def fashion_mnist():
    """Opens the real data set: Debian's package, or else a download kept in the checkout."""
    return functools.partial(gradpy.vision.datasets.FashionMNIST, Path(__file__).parents[1] / "data", download=True)
