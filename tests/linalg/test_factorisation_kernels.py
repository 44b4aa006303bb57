"""On hard matrices, the GPU's residuals are within 10 times LAPACK's in float32, which PyTorch supplies."""

import numpy as np
import pytest
import torch

import gradpy
from gradpy.primitives import qr

EPS = np.finfo(np.float32).eps


def hard_matrices(rows, columns, dtype=np.float32):
    rng, k = np.random.default_rng(0), min(rows, columns)

    def normal(*shape):
        values = rng.standard_normal((*shape, 2)).view(complex)[..., 0]
        return values if dtype is np.complex64 else values.real

    u, v, plain = np.linalg.qr(normal(rows, k))[0], np.linalg.qr(normal(columns, k))[0].T, normal(rows, columns)
    diagonal, above = np.eye(rows, columns), np.eye(rows, columns, 1)
    kinds = {
        "plain": plain,
        "ill-conditioned": u * np.logspace(0, -7, k) @ v,
        "low rank": u[:, : k // 3] @ v[: k // 3],
        "equal values": u @ v,
        "tiny": plain * 1e-30,
        "huge": plain * 1e30,
        "graded": plain * np.logspace(0, -20, columns),
        "close pairs": above + diagonal * abs(np.arange(columns) % 21 - 10),  # Wilkinson's
        "equal columns": plain[:, :1].repeat(columns, 1),
        "zeros": 0 * plain,
    }
    return list(kinds), np.stack(list(kinds.values())).astype(dtype)


def residuals(t, given):
    def run(function, *args):
        results = function(*(t.tensor(x.astype(given.dtype)) for x in args))
        return [x.numpy(force=True).astype(complex) for x in results]

    def norm(x):
        return np.linalg.norm(x, axis=(1, 2))

    def adjoint(x):
        return x.conj().swapaxes(1, 2)

    def askew(q):
        return norm(adjoint(q) @ q - np.eye(q.shape[2]))

    a = given.astype(complex if given.dtype.kind == "c" else float)
    size = np.maximum(norm(a), 1e-40)
    (p, lower, upper), (q, r) = run(t.linalg.lu, a), run(t.linalg.qr, a)
    u, values, vh = run(lambda a: t.linalg.svd(a, full_matrices=False), a)
    assert (np.diff(values.real) <= 0).all() and (values.real >= 0).all()
    found = {"lu": norm(p @ lower @ upper - a) / size, "qr": norm(q @ r - a) / size, "Q": askew(q)}
    found |= {"svd": norm(u * values[:, None] @ vh - a) / size, "U": askew(u), "V": askew(adjoint(vh))}
    if a.shape[1] == a.shape[2]:
        symmetric = (given + adjoint(given)).astype(a.dtype)
        definite = a @ adjoint(a) / size[:, None, None] + 1e-5 * (size[:, None, None] + 1e-30) * np.eye(a.shape[1])
        (values, vectors), (root, info) = run(t.linalg.eigh, symmetric), run(t.linalg.cholesky_ex, definite)
        assert not info.any() and (np.diff(values.real) >= 0).all()
        found["eigh"], found["vectors"] = norm(symmetric @ vectors - vectors * values[:, None]) / size, askew(vectors)
        found["cholesky"] = norm(root @ adjoint(root) - definite) / norm(definite)
        x, info = run(t.linalg.solve_ex, a, a[..., :3])
        x[info != 0] = np.eye(a.shape[1], 3)
        found["solve"] = norm(a @ x - a[..., :3]) / (size * norm(x))
    return found


def assert_as_good_as_lapack(*shape, dtype=np.float32):
    kinds, matrices = hard_matrices(*shape, dtype)
    ours, theirs = residuals(gradpy, matrices), residuals(torch, matrices)
    ratios = {(name, kind): x for name in ours for kind, x in zip(kinds, ours[name] / np.maximum(theirs[name], EPS))}
    assert {key: ratio for key, ratio in ratios.items() if not ratio < 10} == {}


@pytest.mark.parametrize("shape", [(70, 70), (5, 9)])
def test_residuals(shape, device):
    assert_as_good_as_lapack(*shape)


def test_residuals_of_complex_matrices():
    assert_as_good_as_lapack(35, 35, dtype=np.complex64)


def test_residuals_on_the_smallest_gpu(smallest):
    assert_as_good_as_lapack(66, 66)


def test_long_columns_do_not_outlast_a_loop():
    """Mesa would end it without a word."""
    a = gradpy.randn(70_000, 3)
    q, r = gradpy.linalg.qr(a)
    gradpy.testing.assert_close(q @ r, a, atol=1e-4, rtol=0)


def test_a_very_tall_matrix_is_taken_in_pieces(monkeypatch):
    monkeypatch.setattr(qr, "TALLEST", 16)
    monkeypatch.setattr(qr, "_PIECE", 10)
    assert_as_good_as_lapack(23, 5)


def test_a_diagonal_matrix_keeps_its_values_exactly():
    values = gradpy.tensor([3, 1e-12, 0, 3, -0.1])
    assert gradpy.linalg.eigvalsh(values.diag()).equal(values.sort().values)
    assert gradpy.linalg.svdvals(values.diag()).equal(values.abs().sort(descending=True).values)


def test_launches_do_not_grow_with_the_batch(gpu):
    def launches(batch):
        a, before = gradpy.randn(batch, 3, 3), gpu.stream.launches
        gradpy.linalg.solve_ex(a, a), gradpy.linalg.eigh(a)
        return gpu.stream.launches - before

    assert launches(2) == launches(64)
