"""Gradients of gamma, beta and Dirichlet samples."""

import math

import numpy as np
import pytest
import torch

import gradpy
from gradpy import distributions as D
from gradpy.distributions import implicit

SIZES = [0.01, 0.3, 1.0, 4.0, 50.0, 1e4]


def slope_by_cdf(log_density, u, a, ends):
    """`du/da` at a constant `cdf`, by a fine grid. `log_density(u, a)` need not be normalised."""
    halves = [np.linspace(*pair, 40_001) for pair in ((ends[0], u), (u, ends[1]))]
    grid, weights = (
        np.concatenate(halves),
        np.concatenate([np.r_[1, [4, 2] * 19_999, 4, 1] * (x[1] - x[0]) / 3 for x in halves]),
    )
    weights = weights * np.exp(log_density(grid, a) - log_density(u, a))
    score = log_density(grid, a + 1) - log_density(grid, a)  # as it is linear in `a`
    score -= weights @ score / weights.sum()
    return -weights[:40_001] @ score[:40_001]


def test_gamma_slopes():
    a = gradpy.tensor(SIZES).repeat(4)
    log_x = implicit.log_gamma_sample(a, a.shape)
    wanted = [
        slope_by_cdf(lambda u, a: a * u - np.exp(u), u, size, (u - 40 / size - 15 / size**0.5, math.log(2 * size + 60)))
        for u, size in zip(log_x.tolist(), a.tolist())
    ]
    assert implicit.log_gamma_slope(log_x, a).tolist() == pytest.approx(wanted, rel=3e-4)


def test_beta_slopes():
    a, b = gradpy.cartesian_prod(*[gradpy.tensor(SIZES)] * 2).T
    x = D.Beta(a, b).sample()
    wanted = []
    for u, size, other in zip(x.cpu().double().logit().tolist(), a.tolist(), b.tolist()):
        mode = math.log(size / other)
        ends = min(u, mode) - 10 - 40 / size, max(u, mode) + 10 + 40 / other
        wanted += [slope_by_cdf(lambda u, a, b=other: a * u - (a + b) * np.logaddexp(0, u), u, size, ends)]
    assert implicit.logit_beta_slope(x, a, b).tolist() == pytest.approx(wanted, rel=2e-3)


@pytest.mark.usefixtures("on_cpu")
def test_a_dirichlet_sample_gets_pytorchs_gradient(monkeypatch):
    monkeypatch.setattr(implicit, "_SCRATCH", 100)  # several passes
    a = gradpy.tensor([[0.5, 2.0, 7.0]] * 4, requires_grad=True)
    x, upstream = D.Dirichlet(a).rsample(), gradpy.randn(4, 3)
    x.backward(upstream)
    wanted = torch.distributions.dirichlet._Dirichlet_backward(*(torch.tensor(t.tolist()) for t in (x, a, upstream)))
    np.testing.assert_allclose(a.grad.numpy(), wanted, rtol=5e-3, atol=1e-5)  # PyTorch's is a fit, good to about that


@pytest.mark.usefixtures("on_cpu")
@pytest.mark.parametrize(
    "text", ["Gamma(a, a + 1)", "Beta(a, 2.0)", "Chi2(a)", "InverseGamma(a + 6, a)", "FisherSnedecor(a, a + 14)"]
)
def test_samples_have_the_derivatives_of_their_mean(text):
    def derivatives(function, count):
        a = gradpy.full((count,), 0.8, requires_grad=True)
        (first,) = gradpy.autograd.grad(function(eval(text, vars(D), {"a": a})).sum(), a, create_graph=True)
        return first.detach(), *gradpy.autograd.grad((first + 0 * a).sum(), a)

    for drawn, exact in zip(derivatives(lambda p: p.rsample(), 2000), derivatives(lambda p: p.mean, 1)):
        assert (drawn.mean() - exact).abs() <= 4.5 * drawn.std() / math.sqrt(2000)


def test_a_compiled_step_draws_anew():
    a = gradpy.full((3,), 2.0, requires_grad=True)

    @gradpy.compile(fullgraph=True)
    def step():
        return gradpy.autograd.grad(D.Gamma(a, 1.0).rsample().sum(), a)[0]

    slopes = [step().tolist() for _ in range(4)]
    assert len(set(map(tuple, slopes))) == 4 and np.min(slopes) > 0
