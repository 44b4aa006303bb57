"""Each function of `linalg` gives PyTorch's results, and its first and second derivatives."""

import math

import numpy as np
import pytest
import torch

import gradpy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # PyTorch's, about older names


def definite(t, a):
    return a @ a.mH + t.eye(a.shape[-1])


def of_rank_two(a):
    return a[..., :2] @ a[..., :2, :]


def without_signs(left, values, right):
    """Each pair of vectors counts, but not its sign or phase."""
    k = values.shape[-1]
    return values, left[..., :k] * values.unsqueeze(-2).cos() @ right[..., :k, :]


def eigh(t, a, triangle):
    values, vectors = t.linalg.eigh(a, triangle)
    return without_signs(vectors, values, vectors.mH)


def ldl(t, a, b):
    """A small diagonal makes it swap rows, and take blocks of two."""
    packed, pivots = t.linalg.ldl_factor((a + a.mH).detach() * (1 - 0.9 * t.eye(5)), hermitian=True)
    assert (pivots < 0).any()
    return packed, pivots, t.linalg.ldl_solve(packed, pivots, b.detach(), hermitian=True)


SQUARE, TALL, WIDE = (2, 3, 3), (2, 5, 3), (2, 3, 5)
ORDERS = None, -2, "fro", "nuc", 1, -math.inf
CASES = {
    "solve": (lambda t, a, b: t.linalg.solve(a, b), SQUARE, WIDE),
    "solve for vectors": (lambda t, a, b: t.linalg.solve(a, b), SQUARE, (2, 3)),
    "solve on the right": (lambda t, a, b: t.linalg.solve(a, b, left=False), SQUARE, TALL),
    "solve, broadcast": (lambda t, a, b: t.linalg.solve(a, b), (2, 1, 3, 3), (3, 1, 4, 3, 2)),
    "solve_triangular": (
        lambda t, a, b: t.linalg.solve_triangular(a, b, upper=True, left=False, unitriangular=True),
        (3, 3),
        TALL,
    ),
    "lu_solve": (lambda t, a, b: t.linalg.lu_solve(*t.linalg.lu_factor(a), b, adjoint=True), SQUARE, WIDE),
    "inv": (lambda t, a: t.linalg.inv_ex(a), SQUARE),
    "determinants": (lambda t, a: (t.linalg.det(a), *t.linalg.slogdet(a)), SQUARE),
    "cholesky": (lambda t, a: t.linalg.cholesky_ex(definite(t, a), upper=True), SQUARE),
    "lu": (lambda t, a, b: (*t.linalg.lu(a), *t.linalg.lu(b)), TALL, WIDE),
    "qr": (lambda t, a, b: (*t.linalg.qr(a), *t.linalg.qr(b, "complete")), TALL, WIDE),
    "qr, other modes": (lambda t, a: (*t.linalg.qr(a.detach(), "complete"), *t.linalg.qr(a.detach(), "r")), TALL),
    "householder_product": (lambda t, a, tau: t.linalg.householder_product(a, tau), TALL, (2, 2)),
    "eigh": (lambda t, a: (*eigh(t, a + a.mH, "L"), *eigh(t, a.detach(), "U")), SQUARE),
    "eigvalsh": (lambda t, a: t.linalg.eigvalsh(a + a.mH), SQUARE),
    "svd": (lambda t, a: without_signs(*t.linalg.svd(a)), SQUARE),
    "svd, tall": (lambda t, a: without_signs(*t.linalg.svd(a)), TALL),
    "svd, wide": (lambda t, a: without_signs(*t.linalg.svd(a, False)), WIDE),
    "norms": (lambda t, a: [t.linalg.matrix_norm(a, p, (2, 0), True) for p in ("nuc", 2, -2)], TALL),
    "cond": (lambda t, a: [t.linalg.cond(a if p in (None, -2) else a.detach(), p) for p in ORDERS], SQUARE),
    "pinv": (lambda t, a: t.linalg.pinv(of_rank_two(a), rtol=1e-4), TALL),
    "pinv, hermitian": (lambda t, a: t.linalg.pinv(a + a.mH, hermitian=True), SQUARE),
    "matrix_rank": (lambda t, a: [t.linalg.matrix_rank(of_rank_two(a), *tol) for tol in ((), (2.0,))], TALL),
    "lstsq": (lambda t, a, b: t.linalg.lstsq(a, b, driver="gelsd")[::2], TALL, (2, 5, 2)),
    "lstsq, wide": (lambda t, a, b: t.linalg.lstsq(a, b, driver="gels").solution, WIDE, (2, 3)),
    "matrix_exp": (lambda t, a: t.linalg.matrix_exp(a * t.tensor([0.1, 2]).view(2, 1, 1)), SQUARE),
    "matrix_power": (lambda t, a: t.linalg.matrix_power(a, -3), SQUARE),
    "multi_dot": (lambda t, *parts: t.linalg.multi_dot(parts), (3,), (3, 5), (5, 2), (2, 4)),
    "vectors": (lambda t, a, b: (t.linalg.vecdot(a, b), t.linalg.cross(a, b), t.linalg.vander(a, N=4)), TALL, TALL),
    "tensors": (lambda t, a, b: (t.linalg.tensorinv(a, 1), t.linalg.tensorsolve(a, b)), (4, 2, 2), (4,)),
    "ldl": (ldl, (6, 5, 5), (6, 5, 2)),
}
ON_GPU = "solve", "lu", "qr", "eigh", "svd, tall", "svd, wide", "lstsq"


def observed(t, function, shapes, dtype, order):
    rng = np.random.default_rng(0)

    def drawn(shape, dtype):
        values = rng.standard_normal((*shape, 2)).view(complex)[..., 0]
        return t.tensor((values if "complex" in str(dtype) else values.real).copy(), dtype=dtype)

    leaves = [drawn(shape, getattr(t, dtype)).requires_grad_() for shape in shapes]
    results = function(t, *leaves)
    seen = results = [results] if isinstance(results, t.Tensor) else list(results)
    for _ in range(order):
        total = sum((x * drawn(x.shape, x.dtype)).real.sum() for x in results if x.numel() and x.dtype in floats(t))
        if not getattr(total, "requires_grad", False):
            break
        results = t.autograd.grad(total, leaves, create_graph=True, allow_unused=True, materialize_grads=True)
        seen = [*seen, *results]
    return [x.numpy(force=True) for x in seen]


def floats(t):
    return t.float32, t.float64, t.complex64, t.complex128


def assert_as_in_pytorch(function, shapes, dtype, order, tolerance):
    got, want = (observed(t, function, shapes, dtype, order) for t in (gradpy, torch))
    assert [(x.shape, x.dtype) for x in got] == [(x.shape, x.dtype) for x in want]
    for ours, theirs in zip(got, want):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max(initial=1))


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("name", CASES)
def test_on_cpu(name, dtype, on_cpu):
    function, *shapes = CASES[name]
    assert_as_in_pytorch(function, shapes, dtype, 2, 1e-9)


@pytest.mark.parametrize("name", ON_GPU)
def test_on_the_gpu(name):
    function, *shapes = CASES[name]
    assert_as_in_pytorch(function, shapes, "float32", 1, 2e-5)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_eig(dtype, on_cpu):
    def function(t, a):
        values, vectors = t.linalg.eig(a)
        return vectors * values.exp().unsqueeze(-2) @ vectors.mH, t.linalg.eigvals(a).cos().sum(-1)

    assert_as_in_pytorch(function, [SQUARE], dtype, 2, 1e-9)


@pytest.mark.parametrize("name", [name for name in CASES if name not in ("ldl", "lstsq")])
def test_shapes_on_meta(name):
    function, *shapes = CASES[name]

    def shapes_of(t, device):
        with t.device(device):
            results = function(t, *[t.randn(shape) for shape in shapes])
        return [tuple(x.shape) for x in ([results] if isinstance(results, t.Tensor) else results)]

    assert shapes_of(gradpy, "meta") == shapes_of(torch, "cpu")


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 3), (3, 0)])
@pytest.mark.parametrize("name", ["svd", "qr", "lu", "pinv", "matrix_rank", "eigh", "det", "inv_ex", "cholesky_ex"])
def test_empty_matrices(name, shape, on_cpu):
    shape = (*shape[:-2], 0, 0) if name in ("eigh", "det", "inv_ex", "cholesky_ex") else shape
    got, want = (getattr(t.linalg, name)(t.ones(shape)) for t in (gradpy, torch))
    for ours, theirs in zip(*([x] if hasattr(x, "shape") else x for x in (got, want)), strict=True):
        np.testing.assert_array_equal(ours.numpy(), theirs.numpy(), strict=True)


def test_the_gradient_of_a_singular_determinant(on_cpu):
    a = gradpy.tensor([[1.0, 2], [2, 4]], requires_grad=True)
    gradpy.linalg.det(a).backward()
    np.testing.assert_allclose(a.grad.numpy(), [[4, -2], [-2, 1]], atol=1e-5)


def test_equal_values_have_a_gradient(on_cpu):
    a = (2 * gradpy.eye(3)).requires_grad_()
    (gradpy.linalg.svd(a).S + gradpy.linalg.eigh(a).eigenvalues + gradpy.linalg.pinv(a).diagonal()).sum().backward()
    np.testing.assert_allclose(a.grad.numpy(), 1.75 * np.eye(3))


def test_random_projections_find_a_low_rank(on_cpu):
    a = gradpy.randn(20, 3) @ gradpy.randn(3, 30)
    for (u, values, v), whole in (gradpy.svd_lowrank(a), a), (gradpy.pca_lowrank(a), a - a.mean(0)):
        gradpy.testing.assert_close(u * values @ v.T, whole, atol=1e-4, rtol=0)
