"""Distributions against PyTorch's, and their samples against their own laws."""

import math

import numpy as np
import pytest
import torch

import gradpy
from gradpy import distributions as D

rng = np.random.default_rng(0)
N = 20_000


def covariance(a):
    return a.unsqueeze(-1) * a.unsqueeze(-2) + a.new_ones(3).diag()


# Each is built from a signed and a positive tensor of shape (2, 3).
BUILDERS = {
    "Normal": lambda d, a, b: d.Normal(a, b[0]),
    "Normal with a number": lambda d, a, b: d.Normal(a, 2),
    "Uniform": lambda d, a, b: d.Uniform(a, a + b),
    "Bernoulli probs": lambda d, a, b: d.Bernoulli(b / 2),
    "Bernoulli logits": lambda d, a, b: d.Bernoulli(logits=a),
    "Categorical probs": lambda d, a, b: d.Categorical(b),
    "Categorical logits": lambda d, a, b: d.Categorical(logits=a),
    "OneHotCategorical": lambda d, a, b: d.OneHotCategorical(logits=a),
    "Independent": lambda d, a, b: d.Independent(d.Normal(a, b), 1),
    "MultivariateNormal covariance": lambda d, a, b: d.MultivariateNormal(a, covariance(b[0])),
    "MultivariateNormal precision": lambda d, a, b: d.MultivariateNormal(a[0], precision_matrix=covariance(b)),
    "MultivariateNormal factor": lambda d, a, b: d.MultivariateNormal(a, scale_tril=covariance(b).tril()),
}
SIGNED, POSITIVE = rng.uniform(-1, 1, (2, 2, 3)).astype("f"), rng.uniform(0.5, 1.5, (2, 2, 3)).astype("f")
QUESTIONS = {
    **{name: lambda p, q, x, name=name: getattr(p, name) for name in ("mean", "mode", "variance", "stddev")},
    "entropy": lambda p, q, x: p.entropy(),
    "perplexity": lambda p, q, x: p.perplexity(),
    "log_prob": lambda p, q, x: p.log_prob(x),
    "expand": lambda p, q, x: p.expand((4, *p.batch_shape)).log_prob(x[0]),
    "cdf": lambda p, q, x: p.cdf(x),
    "icdf": lambda p, q, x: p.icdf(x.sigmoid()),
    "enumerate_support": lambda p, q, x: p.enumerate_support(),
    "kl": lambda p, q, x: (torch if isinstance(x, torch.Tensor) else gradpy).distributions.kl_divergence(p, q),
}


def build(lib, name, which=0):
    leaves = [lib.tensor(each[which], requires_grad=True) for each in (SIGNED, POSITIVE)]
    return BUILDERS[name](lib.distributions, *leaves), leaves


def answer(lib, name, question, value):
    (p, leaves), (q, more) = build(lib, name), build(lib, name, 1)
    try:
        result = QUESTIONS[question](p, q, lib.tensor(value))
    except NotImplementedError:
        return []
    if result.requires_grad:
        result.backward(lib.tensor(np.random.default_rng(1).uniform(-1, 1, tuple(result.shape)).astype("f")))
    grads = [np.zeros((2, 3), "f") if each.grad is None else each.grad.numpy() for each in leaves + more]
    return [result.detach().numpy(), *grads]


def compare(name, questions):
    torch.manual_seed(0)
    value = build(torch, name)[0].sample((4,)).numpy()
    for question in questions:
        for got, want in zip(*(answer(lib, name, question, value) for lib in (gradpy, torch)), strict=True):
            np.testing.assert_allclose(got, want, 2e-5, 1e-5, err_msg=question, strict=True)


@pytest.mark.parametrize("name", BUILDERS)
def test_values_and_gradients(name):
    with gradpy.device("cpu"):
        compare(name, QUESTIONS)


@pytest.mark.parametrize("name", ["Normal", "Bernoulli logits", "Categorical logits"])
def test_values_and_gradients_on_the_gpu(name):
    compare(name, ["log_prob", "entropy", "kl"])
    assert build(gradpy, name)[0].sample((4,)).is_cuda


@pytest.mark.parametrize("where", ["cpu", "meta"])
@pytest.mark.parametrize("name", BUILDERS)
def test_shapes(name, where):
    def describe(lib):
        p = build(lib, name)[0]
        drawn = [p.sample(), p.sample((5, 1)), *([p.rsample((5,))] if p.has_rsample else [])]
        samples = [(x.shape, str(x.dtype).split(".")[1], x.requires_grad, p.log_prob(x).shape) for x in drawn]
        return p.batch_shape, p.event_shape, samples

    with gradpy.device(where):
        assert describe(gradpy) == describe(torch)


@pytest.mark.parametrize("name", BUILDERS)
def test_samples_follow_the_law(name):
    with gradpy.device("cpu"), gradpy.no_grad():
        p = build(gradpy, name)[0]
        drawn = p.sample((N,))
        pairs = [(-p.log_prob(drawn), p.entropy())]
        if not isinstance(p, D.Categorical):
            pairs += [(drawn, p.mean), ((drawn - p.mean) ** 2, p.variance)]
        for values, expected in pairs:
            assert ((values.mean(0) - expected).abs() <= 4 * values.std(0) / math.sqrt(N) + 1e-6).all()


def test_rsample_carries_gradients():
    loc, scale = gradpy.tensor([1.0, 2.0], requires_grad=True), gradpy.tensor([3.0, 4.0], requires_grad=True)
    drawn = D.Normal(loc, scale).rsample()
    drawn.sum().backward()
    assert loc.grad.tolist() == [1, 1] and scale.grad.tolist() == pytest.approx(((drawn - loc) / scale).tolist())


def test_a_masked_category_is_never_drawn_and_spoils_nothing(device):
    logits = gradpy.tensor([0.0, -math.inf, 0.0], requires_grad=True)
    p = D.Categorical(logits=logits)
    assert set(p.sample((200,)).tolist()) == {0, 2}
    assert p.entropy().item() == pytest.approx(math.log(2))
    (D.kl_divergence(p, p) + p.entropy()).backward()
    assert logits.grad.tolist() == pytest.approx([0, 0, 0], abs=1e-6)
    assert D.kl_divergence(D.Categorical(gradpy.ones(3)), p).item() == math.inf


def test_sampling_under_no_grad_does_not_cut_later_gradients():
    p, _ = build(gradpy, "Categorical logits")
    with gradpy.no_grad():
        p.sample()
    assert p.probs.requires_grad


@pytest.mark.parametrize(
    "misuse",
    [
        lambda d, t: d.Normal(0, -1),
        lambda d, t: d.Normal(t([math.nan]), 1),
        lambda d, t: d.Normal([0.0], 1),
        lambda d, t: d.Normal(0, 1).log_prob(0.5),
        lambda d, t: d.Normal(t([0.0, 1.0]), 1).log_prob(t([0.0, 1.0, 2.0])),
        lambda d, t: d.Uniform(1, 1),
        lambda d, t: d.Uniform(0, 1).log_prob(t(2.0)),
        lambda d, t: d.Bernoulli(),
        lambda d, t: d.Bernoulli(1.5),
        lambda d, t: d.Bernoulli(0.5).log_prob(t(0.5)),
        lambda d, t: d.Categorical(t([1.0]), t([1.0])),
        lambda d, t: d.Categorical(t(1.0)),
        lambda d, t: d.Categorical(t([2.0, -1.0])),
        lambda d, t: d.Categorical(logits=t([0.0, math.nan])),
        lambda d, t: d.Categorical(t([0.5, 0.5])).log_prob(t(2)),
        lambda d, t: d.Independent(d.Normal(0, 1), 1),
    ],
)
def test_bad_arguments(misuse, device):
    for lib in torch, gradpy:
        with pytest.raises(ValueError):
            misuse(lib.distributions, lib.tensor)


@pytest.mark.parametrize("matrix", [[[1.0, 2.0], [2.0, 1.0]], [[1.0, 0.5], [0.0, 1.0]], [[1.0, 1.0], [1.0, 1.0]]])
def test_a_covariance_must_be_positive_definite(matrix):
    with gradpy.device("cpu"), pytest.raises(ValueError, match="PositiveDefinite"):
        D.MultivariateNormal(gradpy.zeros(2), gradpy.tensor(matrix))


def test_validation_can_be_turned_off(monkeypatch):
    assert D.Uniform(0, 1, validate_args=False).log_prob(gradpy.tensor(2.0)).item() == -math.inf
    monkeypatch.setattr(D.Distribution, "_validate_args", True)  # to be restored
    D.Distribution.set_default_validate_args(False)
    assert D.Normal(0, -1).stddev.item() == -1


def test_kl_rules_serve_subclasses_and_can_be_added():
    class Unit(D.Normal):
        pass

    assert D.kl_divergence(Unit(0, 1), D.Normal(1, 1)).item() == 0.5
    with pytest.raises(NotImplementedError, match="Unit to Bernoulli"):
        D.kl_divergence(Unit(0, 1), D.Bernoulli(0.5))
    D.register_kl(Unit, D.Bernoulli)(lambda p, q: p.loc + math.inf)
    assert D.kl_divergence(Unit(0, 1), D.Bernoulli(0.5)).item() == math.inf


def test_repr():
    assert repr(D.Normal(0, 1)) == repr(torch.distributions.Normal(0, 1))
    assert repr(D.Categorical(gradpy.ones(2, 3))) == f"Categorical(probs: {gradpy.Size([2, 3])})"
