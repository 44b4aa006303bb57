"""The distributions of `poisson` and `binomial`."""

import numpy as np
import pytest
import torch

import gradpy

DRAWS = 10_000


def assert_distributed_as(draws, distribution):
    """By Kolmogorov's distance, which chance takes past this bound once in ten thousand times."""
    assert (draws == draws.round()).all()
    counts = np.arange(draws.min(), draws.max() + 1, dtype=np.float64)
    expected = distribution.log_prob(torch.tensor(counts)).exp().cumsum(0).numpy()
    assert abs(np.sort(draws).searchsorted(counts, "right") / DRAWS - expected).max() < 2.2 / DRAWS**0.5


def test_poisson():
    rates = [0.01, 2.5, 9.9, 10, 57.3, 4e6]
    for draws, rate in zip(gradpy.poisson(gradpy.tensor(rates).expand(DRAWS, -1)).numpy().T, rates):
        assert_distributed_as(draws, torch.distributions.Poisson(torch.tensor(rate).double()))


def test_binomial():
    cases = [(1, 0.3), (19, 0.5), (20, 0.5), (40, 0.9), (500, 0.7), (1e7, 5e-7), (1e7, 0.25)]
    for draws, case in zip(gradpy.binomial(*gradpy.tensor(cases).expand(DRAWS, -1, -1).unbind(2)).numpy().T, cases):
        assert_distributed_as(draws, torch.distributions.Binomial(*torch.tensor(case).double()))


def test_certain_outcomes(on_cpu):
    assert gradpy.poisson(gradpy.zeros(2)).tolist() == [0, 0]
    assert gradpy.binomial(gradpy.tensor([0.0, 30, 30]), gradpy.tensor([0.5, 0, 1])).tolist() == [0, 0, 30]


@pytest.mark.parametrize("dtype", [gradpy.float16, gradpy.float64])
def test_a_generator_repeats_its_counts(on_cpu, dtype):
    first, second = (
        gradpy.poisson(gradpy.full((9,), 30, dtype=dtype), gradpy.Generator().manual_seed(1)) for _ in "12"
    )
    assert first.dtype is dtype and first.equal(second)
