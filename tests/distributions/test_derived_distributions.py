"""The gamma family, mixtures and transformed distributions."""

import math

import numpy as np
import pytest
import torch

import gradpy
from gradpy import distributions as D

# Each is built from a signed and a positive tensor of shape (2, 3).
BUILDERS = [
    "Beta(b, 2 * b[0])",
    "Beta(b / 4, 0.4)",
    "Dirichlet(b)",
    "Gamma(3 * b, b[0])",
    "Exponential(b)",
    "Laplace(a, b)",
    "MixtureSameFamily(Categorical(b), Normal(a, b))",
    "MixtureSameFamily(Categorical(logits=a[:, 0]), Independent(Normal(a, b), 1))",
    "TransformedDistribution(Normal(a, b), [TanhTransform(cache_size=1), AffineTransform(1, -2)])",
    "TransformedDistribution(Independent(Normal(a, b), 1), ComposeTransform([SigmoidTransform(), ExpTransform()]))",
    "TransformedDistribution(Uniform(0.0, 1.0), [SigmoidTransform().inv, AffineTransform(a, b)])",
    "TransformedDistribution(Normal(a, 1), AffineTransform(a, b, event_dim=1))",
]


def build(lib, text):
    a = lib.tensor([[-0.5, 0.1, 0.9], [0.3, -0.8, 0.0]], requires_grad=True)
    b = lib.tensor([[0.5, 1.0, 1.4], [0.7, 1.2, 0.9]], requires_grad=True)
    return eval(text, vars(lib.distributions), {"a": a, "b": b}), (a, b)


@pytest.mark.parametrize("text", BUILDERS)
def test_values_shapes_and_gradients(text):
    torch.manual_seed(0)
    value = build(torch, text)[0].sample((4,)).numpy()

    def run(lib):
        p, leaves = build(lib, text)
        results = [p.log_prob(lib.tensor(value)), p.expand((4, *p.batch_shape)).log_prob(lib.tensor(value[0]))]
        if "Transformed" not in text:
            results += [p.mean, p.variance] + ([] if "Mix" in text else [p.entropy()])
        grads = lib.autograd.grad(sum(each.sum() for each in results), leaves, materialize_grads=True)
        shapes = p.batch_shape, p.event_shape, p.sample((5, 1)).shape
        return [each.detach().numpy() for each in (*results, *grads)] + [np.array(each) for each in shapes]

    for ours, theirs in zip(run(gradpy), run(torch), strict=True):
        np.testing.assert_allclose(ours, theirs, 2e-4, 2e-4, strict=True)


@pytest.mark.parametrize("text", BUILDERS[:8])
def test_samples_follow_the_law(text):
    with gradpy.no_grad():
        p, count = build(gradpy, text)[0], 10_000
        drawn = p.sample((count,))
        assert drawn.is_cuda and p.log_prob(drawn).isfinite().all()
        for values, expected in (drawn, p.mean), ((drawn - p.mean) ** 2, p.variance):
            assert ((values.mean(0) - expected).abs() <= 4.5 * values.std(0) / math.sqrt(count)).all()


def test_a_cached_transform_survives_saturation():
    loc = gradpy.tensor([20.0], requires_grad=True)
    p = D.TransformedDistribution(D.Normal(loc, 0.1), D.TanhTransform(cache_size=1))
    p.log_prob(p.rsample()).sum().backward()
    assert loc.grad.item() == pytest.approx(2, abs=1e-3)


def test_a_caching_composition_leaves_its_parts_alone():
    tanh, x = D.TanhTransform(), gradpy.tensor([20.0], device="cpu")
    both = D.ComposeTransform([tanh, D.AffineTransform(0, 2)], cache_size=1)
    assert both.inv(both(x)) is x and both.parts[0](x) is both.parts[0](x)
    assert tanh(x) is not tanh(x)
