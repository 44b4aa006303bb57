"""The WGSL float functions across the whole range of float32, against float64."""

import math

import numpy as np
import pytest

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
