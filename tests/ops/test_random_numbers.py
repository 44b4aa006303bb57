"""Seeds, generator state and distributions."""

import math

import numpy as np
import pytest
import torch

import gradpy

pytestmark = pytest.mark.usefixtures("device")

N = 40_000
WEIGHTS = [5.0, 0.0, 1.0, 4.0]
DRAWS = {
    "rand": lambda **options: gradpy.rand(50, **options),
    "randn": lambda **options: gradpy.randn(50, **options),
    "randint": lambda **options: gradpy.randint(1000, (50,), **options),
    "randperm": lambda **options: gradpy.randperm(50, **options),
    "uniform_": lambda **options: gradpy.empty(50).uniform_(**options),
    "normal_": lambda **options: gradpy.empty(50).normal_(**options),
    "bernoulli_": lambda **options: gradpy.empty(50).bernoulli_(**options),
    "exponential_": lambda **options: gradpy.empty(50).exponential_(**options),
    "bernoulli": lambda **options: gradpy.bernoulli(gradpy.full((50,), 0.5), **options),
    "normal": lambda **options: gradpy.normal(gradpy.zeros(50), 2.0, **options),
    "multinomial": lambda **options: gradpy.ones(50).multinomial(50, **options),
    "multinomial with replacement": lambda **options: gradpy.ones(50).multinomial(50, True, **options),
}
normal_cdf = np.vectorize(lambda x: (1 + math.erf(x / math.sqrt(2))) / 2)


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_a_seed_decides_the_sequence(draw):
    def sequence(seed):
        gradpy.manual_seed(seed)
        return [draw().tolist(), draw().tolist()]

    first, second = sequence(1)
    assert [first, second] == sequence(1) and first != second
    assert not any(each in (first, second) for seed in (2, 2**32 + 1) for each in sequence(seed))


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_a_generator_is_apart_from_the_default_one(draw):
    own = draw(generator=gradpy.Generator().manual_seed(0)).tolist()
    assert draw().tolist() == own


def test_a_state_saved_by_pytorch_serves_as_a_seed():
    def numbers(seed):
        gradpy.set_rng_state(gradpy.from_numpy(torch.Generator().manual_seed(seed).get_state().numpy()))
        return gradpy.rand(3).tolist()

    assert numbers(1) == numbers(1) != numbers(2)


def test_bad_probabilities_are_named_without_an_index():
    with pytest.raises(RuntimeError) as caught:
        gradpy.bernoulli(gradpy.tensor([1.5])).item()
    assert str(caught.value) == "bernoulli expects every p to be in [0, 1]"


def test_state_resumes_the_sequence():
    gradpy.manual_seed(2**63 + 5)
    gradpy.rand(3)
    state, expected = gradpy.get_rng_state(), gradpy.rand(5).tolist()
    assert gradpy.seed() == gradpy.initial_seed() != 2**63 + 5
    gradpy.set_rng_state(state)
    assert gradpy.rand(5).tolist() == expected and gradpy.initial_seed() == 2**63 + 5
    with pytest.raises(RuntimeError, match="shape"):
        gradpy.set_rng_state(state[:3])


@pytest.mark.parametrize(
    ("draw", "cdf"),
    [
        (lambda: gradpy.rand(N), lambda x: x),
        (lambda: gradpy.empty(N).uniform_(-1, 3), lambda x: (x + 1) / 4),
        (lambda: gradpy.randn(N), normal_cdf),
        (lambda: gradpy.empty(N).normal_(2, 3), lambda x: normal_cdf((x - 2) / 3)),
        (lambda: gradpy.randint(2**40, (N,)), lambda x: x / 2**40),
        (lambda: gradpy.normal(2, gradpy.full((N,), 3.0)), lambda x: normal_cdf((x - 2) / 3)),
        (lambda: gradpy.empty(N).exponential_(2), lambda x: -np.expm1(-2 * x)),
        (lambda: gradpy.empty(N).log_normal_(), lambda x: normal_cdf((np.log(x) - 1) / 2)),
        (lambda: gradpy.empty(N).cauchy_(1, 2), lambda x: np.arctan((x - 1) / 2) / np.pi + 0.5),
    ],
)
def test_continuous_distributions(draw, cdf):
    first, second = (cdf(draw().numpy().astype(float)) for _ in range(2))
    assert first.min() >= 0 and first.max() < 1
    assert np.abs(np.sort(first) - np.arange(N) / N).max() < 1.95 / math.sqrt(N)  # Kolmogorov's 0.1% bound
    for a, b in (first, second), (first[1:], first[:-1]):
        assert abs(np.corrcoef(a, b)[0, 1]) < 4 / math.sqrt(N)


@pytest.mark.parametrize(
    ("draw", "shares"),
    [
        (lambda: gradpy.randint(-2, 3, (N,)), dict.fromkeys(range(-2, 3), 0.2)),
        (lambda: gradpy.empty(N).bernoulli_(0.3), {0: 0.7, 1: 0.3}),
        (lambda: gradpy.empty(N).bernoulli_(0), {0: 1}),
        (lambda: gradpy.empty(N).bernoulli_(1), {1: 1}),
        (lambda: gradpy.bernoulli(gradpy.full((N,), 0.3)), {0: 0.7, 1: 0.3}),
        (lambda: gradpy.empty(N).random_(1, 3), {1: 0.5, 2: 0.5}),
        (lambda: gradpy.empty(N).geometric_(0.6).clamp(max=3), {1: 0.6, 2: 0.24, 3: 0.16}),
        (lambda: gradpy.tensor(WEIGHTS).multinomial(N, True), {0: 0.5, 2: 0.1, 3: 0.4}),
        (lambda: gradpy.tensor(WEIGHTS).expand(N, 4).multinomial(1), {0: 0.5, 2: 0.1, 3: 0.4}),
        (lambda: gradpy.tensor(WEIGHTS).expand(N, 4).multinomial(2)[:, 1], {0: 0.3889, 2: 0.1667, 3: 0.4444}),
    ],
)
def test_discrete_distributions(draw, shares):
    values, counts = np.unique(draw().numpy(), return_counts=True)
    assert dict(zip(values.tolist(), counts / N)) == pytest.approx(shares, abs=2 / math.sqrt(N))


def test_randperm_shuffles_every_number_once():
    order = gradpy.randperm(1000).numpy()
    assert sorted(order) == list(range(1000))
    assert abs(np.corrcoef(order, np.arange(1000))[0, 1]) < 4 / math.sqrt(1000)


def test_complex_draws_treat_both_parts_alike(device):
    empty = gradpy.empty(20_000, dtype=gradpy.complex64)
    draws = gradpy.randn_like(empty), empty.clone().normal_(1, 2), gradpy.rand_like(empty), empty.uniform_(-3, -1)
    for drawn, mean, variance in zip(draws, (0, 1, 0.5, -2), (0.5, 2, 1 / 12, 1 / 3)):
        parts = np.stack([drawn.numpy().real, drawn.numpy().imag])
        np.testing.assert_allclose(parts.mean(1), mean, atol=0.04)
        np.testing.assert_allclose(np.cov(parts) / variance, np.eye(2), atol=0.04)
    assert gradpy.randn(2, dtype=gradpy.complex128, requires_grad=True).is_leaf


@pytest.mark.parametrize("name", ["exponential_", "log_normal_", "cauchy_", "random_", "bernoulli_"])
def test_other_distributions_refuse_complex_numbers(name):
    with pytest.raises(NotImplementedError, match="complex64"):
        getattr(gradpy.zeros(2, dtype=gradpy.complex64), name)()
