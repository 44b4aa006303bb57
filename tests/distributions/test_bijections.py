"""Transforms, constraints and the registries against PyTorch's."""

import numpy as np
import pytest
import torch

import gradpy
from gradpy import distributions as D

pytestmark = pytest.mark.usefixtures("on_cpu")

# Each takes a tensor of shape (2, 3, 3). `b` is a positive vector of 3.
TRANSFORMS = [
    "AbsTransform()",
    "AffineTransform(b, -b, event_dim=1)",
    "CatTransform([ExpTransform(), TanhTransform()], -1, [2, 1])",
    "CatTransform([IndependentTransform(ExpTransform(), 2), SigmoidTransform()], -2, [2, 1])",
    "ComposeTransform([ExpTransform(), PowerTransform(b)], cache_size=1)",
    "ComposeTransform([ReshapeTransform((3, 3), (9,)), SoftplusTransform(), StickBreakingTransform()])",
    "ComposeTransform([CorrCholeskyTransform(), CorrCholeskyTransform().inv, TanhTransform()])",
    "CorrCholeskyTransform()",
    "CumulativeDistributionTransform(Normal(0, b))",
    "LowerCholeskyTransform()",
    "PositiveDefiniteTransform()",
    "SoftmaxTransform()",
    "StackTransform([ExpTransform(), identity_transform, AffineTransform(1, -2).inv], 1)",
    "StickBreakingTransform().with_cache()",
]
CONSTRAINTS = [
    "real", "real_vector", "positive", "nonnegative", "unit_interval", "boolean", "one_hot", "nonnegative_integer",
    "positive_integer", "simplex", "square", "symmetric", "lower_triangular", "lower_cholesky", "corr_cholesky",
    "positive_definite", "positive_semidefinite", "greater_than_eq(b)", "less_than(1)", "interval(-b, 2)",
    "half_open_interval(0, 1)", "integer_interval(0, 1)", "multinomial(1)", "independent(positive, 0)",
    "independent(simplex, 1)", "cat([real, positive], -1, [1, 2])", "stack([real, positive, unit_interval], -2)",
]  # fmt: skip
VALUES = np.random.default_rng(0).normal(size=(2, 3, 3))


def describe(lib, transform):
    x = lib.tensor(VALUES, requires_grad=True)
    y = transform(x)
    results = [y, transform.inv(y + 0)]
    if transform.bijective:
        results += [transform.log_abs_det_jacobian(x, y), transform.inv.log_abs_det_jacobian(y, x)]
    (grad,) = lib.autograd.grad(sum(each.sin().sum() for each in results), x)
    facts = transform.forward_shape(x.shape), transform.inverse_shape(y.shape), transform.inv.inv is transform
    dims = transform.domain.event_dim, transform.codomain.event_dim, transform.bijective
    return [each.detach().numpy() for each in (*results, grad)] + [np.array(each) for each in (*facts, dims)]


def assert_agree(function):
    for ours, theirs in zip(function(gradpy), function(torch), strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-6, 1e-6, strict=True)


def build(lib, module, text):
    return eval(text, vars(module), {"b": lib.tensor([0.5, 1, 2], dtype=lib.float64)})


@pytest.mark.parametrize("text", TRANSFORMS)
def test_transforms(text):
    assert_agree(lambda lib: describe(lib, build(lib, lib.distributions, text)))


@pytest.mark.parametrize("text", CONSTRAINTS)
def test_constraints_and_their_transforms(text):
    lower = np.tril(np.abs(VALUES))
    values = np.concatenate([VALUES, lower, lower @ lower.swapaxes(1, 2), [np.eye(3), -np.eye(3), np.eye(3) * 2]])
    if "definite" in text:  # one matrix that is not symmetric makes PyTorch check the others for symmetry alone
        values = values[4:]

    def run(lib):
        constraint = build(lib, lib.distributions.constraints, text)
        found = [constraint.check(lib.tensor(values)).numpy(), np.array([constraint.is_discrete, constraint.event_dim])]
        for registry in lib.distributions.biject_to, lib.distributions.transform_to:
            try:
                transform = registry(constraint)
            except NotImplementedError:
                continue
            found += [*describe(lib, transform), constraint.check(transform(lib.tensor(VALUES))).numpy()]
        return found

    assert_agree(run)


def test_positive_definite_on_the_gpu():
    matrices = gradpy.tensor([[[2.0, 1], [1, 2]], [[1, 2], [2, 1]], [[2e9, 1e9], [0, 2e9]]], device="gpu") * 1e-9
    assert D.constraints.positive_definite.check(matrices).tolist() == [True, False, False]
    assert not D.constraints.positive_definite.check(gradpy.ones(2, 3))


def test_equality_and_repr():
    assert D.ExpTransform().inv == D.ExpTransform(1).inv != D.ExpTransform()
    assert D.AffineTransform(gradpy.ones(2), 2) == D.AffineTransform(gradpy.ones(2), 2) != D.AffineTransform(0, 2)
    for text in "ComposeTransform([ExpTransform().inv, TanhTransform()])", "constraints.interval(0, 2)":
        assert repr(eval(text, vars(D))) == repr(eval(text, vars(torch.distributions)))


def test_a_users_constraint():
    class Negative(D.constraints.Constraint):
        pass

    class Bounded(D.Distribution):
        @D.constraints.dependent_property(is_discrete=True)
        def support(self):
            return Negative()

    registry = D.constraint_registry.ConstraintRegistry()
    registry.register(Negative)(lambda _: D.biject_to(D.constraints.less_than(0)))
    assert registry(Bounded().support)(gradpy.zeros(())).item() == -1
    assert D.constraints.is_dependent(Bounded.support) and Bounded.support.is_discrete


@pytest.mark.parametrize("diag", [-2, -1, 0, 1, 2])
def test_triangles_as_vectors(diag):
    x = gradpy.tensor(VALUES)
    vector = D.utils.tril_matrix_to_vec(x, diag)
    assert vector.tolist() == torch.distributions.utils.tril_matrix_to_vec(torch.tensor(VALUES), diag).tolist()
    assert D.utils.vec_to_tril_matrix(vector, diag).equal(x.tril(diag))
