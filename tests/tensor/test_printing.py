import math
import re

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import gradpy

NAN, INF = math.nan, math.inf
RANDOM = np.random.default_rng(0).normal(size=6000).astype("float32")
VALUES = [
    3, 2.5, True, 0.0, NAN, [], [[], []], [True, False], [-5, 1000], [2**40, 1], [0.0, -0.0], [0.0, 100.0], [0.0, 0.5],
    [1.0, 1000.0], [1.0, 1001.0], [1e8], [2e8], [1e-4], [2e-4], [0.0, 1e-5], [1000.5, 1.0], [3e38, -1e-30],
    [NAN, 1.0], [NAN, -INF], [INF, -0.25], [NAN, 1e10], [0.0] * 40, [[1.5, -22.25], [333.0, 0.5]],
    np.zeros((0, 3), bool), np.zeros(0, "int64"), np.arange(50, dtype="uint8"), np.arange(17, dtype="int32"),
    np.arange(1000), np.arange(1001), np.arange(24.0, dtype="float32").reshape(2, 1, 3, 4), RANDOM[:60].reshape(2, 30),
    RANDOM, RANDOM.reshape(60, 100), RANDOM.reshape(6, 1000), RANDOM.reshape(10, 2, 300), RANDOM.reshape(-1, 1) > 0,
    np.ones((7,) * 5, "uint8"),
]  # fmt: skip


@pytest.fixture(autouse=True)
def default_options():
    yield
    for lib in gradpy, torch:
        lib.set_printoptions(profile="default")


def assert_same_text(make):
    expected = re.sub(r"Backward\d", "Backward", repr(make(torch))).replace("torch.", "gradpy.")
    assert repr(make(gradpy)) == str(make(gradpy)) == expected


@pytest.mark.parametrize("values", VALUES, ids=range(len(VALUES)))
def test_values(device, values):
    assert_same_text(lambda lib: lib.tensor(values))


@pytest.mark.parametrize(
    "make",
    [
        lambda lib: lib.ones(2, requires_grad=True),
        lambda lib: lib.ones(2, requires_grad=True) * 2,
        lambda lib: lib.nn.Parameter(lib.ones(2, 2)),
        lambda lib: lib.arange(9000).reshape(90, 100)[3:, 5::2].t(),
        lambda lib: lib.arange(10.0).expand(500, 10),
        lambda lib: lib.empty(2, 3, device="meta"),
        lambda lib: lib.empty(0, device="meta", dtype=lib.int64),
        lambda lib: lib.empty((), device="meta", requires_grad=True),
    ],
)
def test_views_histories_and_meta(device, make):
    assert_same_text(make)


@settings(max_examples=300)
@given(
    shape=st.lists(st.integers(0, 9), max_size=3),
    palette=st.lists(st.floats(width=32) | st.floats(-99, 99) | st.integers(-999, 999), min_size=1, max_size=3),
    requires_grad=st.booleans(),
    precision=st.integers(0, 8),
    threshold=st.integers(0, 200),
    edgeitems=st.integers(0, 4),
    linewidth=st.integers(1, 100),
    sci_mode=st.none() | st.booleans(),
)
def test_any_options(shape, palette, requires_grad, **options):
    values = np.resize(np.array(palette, "float32"), shape)
    for lib in gradpy, torch:
        lib.set_printoptions(**options)
    with gradpy.device("cpu"):
        assert_same_text(lambda lib: lib.tensor(values, requires_grad=requires_grad))


@pytest.mark.parametrize("profile", ["short", "full"])
def test_profiles(profile):
    for lib in gradpy, torch:
        lib.set_printoptions(profile=profile, linewidth=60)
    assert_same_text(lambda lib: lib.tensor(RANDOM[:1100]))


def test_bad_options():
    with pytest.raises(ValueError, match="profile"):
        gradpy.set_printoptions(profile="long")
    with pytest.raises(ValueError, match="edgeitems"):
        gradpy.set_printoptions(edgeitems=-1)


def test_the_device_shows_unless_it_is_the_default():
    on_gpu, on_cpu = gradpy.ones(1), gradpy.tensor([1e-4], dtype=gradpy.float64, device="cpu")
    assert repr(on_cpu) == "tensor([0.0001], device='cpu', dtype=gradpy.float64)"
    with gradpy.device("cpu"):
        assert repr(on_cpu) == "tensor([0.0001], dtype=gradpy.float64)"
        assert repr(on_gpu) == f"tensor([1.], device='{on_gpu.device}')"


def test_a_summary_reads_only_the_edges(gpu, monkeypatch):
    sizes, read = [], gpu.read
    monkeypatch.setattr(gpu, "read", lambda array: sizes.append(array.layout.numel) or read(array))
    repr(gradpy.ones(100, 200))
    assert sizes == [36]


def test_format(device):
    ours, theirs = (
        f"{lib.tensor(1.5)} {lib.tensor(2 / 3, requires_grad=True):.2f} {lib.tensor(7):3d} {lib.tensor([1.5])}"
        for lib in (gradpy, torch)
    )
    assert ours == theirs
    with pytest.raises(TypeError, match="format string"):
        f"{gradpy.ones(2):.2f}"
