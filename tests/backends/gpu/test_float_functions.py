"""The WGSL float functions across the whole range of float32, against float64."""

import math

import numpy as np
import pytest
import torch

import gradpy

SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -2.0, 3.0, 88.7, 89.0, -87.0, 1e-30, 3e38, math.inf, -math.inf, math.nan]
rng = np.random.default_rng(0)
VALUES = np.concatenate(
    [SPECIAL, rng.uniform(-10, 10, 4000), rng.choice([-1, 1], 4000) * 10 ** rng.uniform(-30, 30, 4000)]
).astype(np.float32)
TINY = 2e-38  # GPUs may flush smaller numbers to zero


def compare(got, want, rtol):
    np.testing.assert_allclose(got.numpy(), want.astype(np.float32), rtol=rtol, atol=TINY)


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tanh", "erf", "sigmoid"])
@np.errstate(all="ignore")
def test_function_is_accurate_everywhere(name):
    exact = {"erf": np.vectorize(math.erf), "sigmoid": lambda x: 1 / (1 + np.exp(-x))}.get(name) or getattr(np, name)
    compare(getattr(gradpy.tensor(VALUES), name)(), exact(VALUES.astype(float)), 1e-6)


@pytest.mark.parametrize(("name", "exact"), [("pow", np.power), ("fmod", np.fmod), ("remainder", np.mod)])
@np.errstate(all="ignore")
def test_function_of_two_values(name, exact):
    a = np.concatenate([SPECIAL, rng.uniform(-10, 10, 48)]).astype(np.float32)[:, None]
    b = np.concatenate([SPECIAL, rng.uniform(-5, 5, 48)]).astype(np.float32)
    compare(getattr(gradpy.tensor(a), name)(gradpy.tensor(b)), exact(a.astype(float), b.astype(float)), 1e-5)


NEAR_ONE = np.concatenate(
    [rng.uniform(-1, 1, 2000), 1 - 10 ** rng.uniform(-7, 0, 1000), 1 + 10 ** rng.uniform(-7, 0, 1000)]
)
WIDER = np.concatenate([VALUES, NEAR_ONE, rng.uniform(-130, 130, 1000)]).astype(np.float32)


def exactly(name, *values):
    return getattr(torch, name)(*(torch.tensor(each).double() for each in values)).numpy()


@pytest.mark.parametrize(
    "name",
    [
        "exp2",
        "log2",
        "log10",
        "tan",
        "asin",
        "acos",
        "atan",
        "sinh",
        "cosh",
        "asinh",
        "acosh",
        "atanh",
        "erfc",
        "erfinv",
    ],
)
@np.errstate(all="ignore")
def test_special_function_is_accurate_everywhere(name, device):
    compare(getattr(gradpy.tensor(WIDER), name)(), exactly(name, WIDER), 1e-6)


@pytest.mark.parametrize("name", ["lgamma", "digamma"])
@np.errstate(all="ignore")
def test_gamma_functions(name, device):
    """They cross zero where terms cancel, so there the error is absolute."""
    got = getattr(gradpy.tensor(WIDER), name)().numpy()
    np.testing.assert_allclose(got, exactly(name, WIDER).astype(np.float32), rtol=2e-6, atol=2e-6)


@pytest.mark.parametrize("name", ["atan2", "hypot"])
@np.errstate(all="ignore")
def test_polar_coordinates(name):
    a, b = np.concatenate([VALUES[:60], VALUES[-60:]])[:, None], np.concatenate([VALUES[:60], VALUES[-120:-60]])
    compare(getattr(gradpy.tensor(a), name)(gradpy.tensor(b)), exactly(name, a, b), 1e-6)


def test_whole_powers_and_their_logarithms_are_exact():
    exponents = list(range(-126, 128))
    powers = gradpy.tensor(exponents).float().exp2()
    assert powers.tolist() == [2.0**n for n in exponents] and powers.log2().tolist() == exponents
    assert gradpy.tensor([10.0**n for n in range(-10, 11)]).log10().tolist() == list(range(-10, 11))
