"""Matrices that have no result, and what waits for the GPU to find that out."""

import math

import pytest

import gradpy
from gradpy import linalg


def with_a_good_one(*rows):
    return gradpy.stack([gradpy.eye(3), gradpy.tensor(rows)])


def singular():
    return with_a_good_one([1.0, 2, 3], [2, 4, 6], [3, 6, 10])


@pytest.mark.parametrize("function", [linalg.inv, linalg.cholesky, linalg.lu_factor, lambda a: linalg.solve(a, a)])
def test_a_singular_matrix_is_named(function, device):
    with pytest.raises(linalg.LinAlgError, match=r"Batch element 1\).*2"):
        function(singular())


def test_the_ex_forms_report_without_waiting(gpu, monkeypatch):
    a = singular()
    with monkeypatch.context() as patch:
        patch.delattr(type(gpu), "download")
        results = linalg.inv_ex(a), linalg.solve_ex(a, a), linalg.cholesky_ex(a), linalg.lu_factor_ex(a)
    assert [each.info.tolist() for each in results] == [[0, 2]] * 4
    assert results[2].L[0].equal(gradpy.eye(3))


def test_a_singular_matrix_has_a_determinant_and_a_condition(device):
    assert linalg.det(singular()).tolist() == [1, 0]
    assert [each.tolist() for each in linalg.slogdet(singular())] == [[1, 0], [0, -math.inf]]
    assert linalg.cond(singular(), 1).tolist() == [1, math.inf]


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_what_is_not_finite_spoils_only_its_own_matrix(bad, device):
    a = with_a_good_one([1.0, 2, 3], [bad, 4, 6], [3, 6, 10])
    for result in linalg.eigvalsh(a), linalg.matrix_exp(a), linalg.cholesky_ex(a).L:
        assert result.isfinite().flatten(1).all(1).tolist() == [True, False]
    with pytest.raises(linalg.LinAlgError, match="non-finite"):
        linalg.svd(a)


def test_a_compiled_function_is_replayed_and_reports_at_the_next_read():
    def function(a):
        return linalg.solve(a, a.mT) + linalg.matrix_exp(a) + linalg.svd(a).U + linalg.eigh(a).eigenvectors

    compiled, a = gradpy.compile(function, fullgraph=True), gradpy.randn(2, 3, 3)
    compiled(a / 8)
    assert compiled(a).equal(function(a))
    with pytest.raises(linalg.LinAlgError, match="singular"):
        compiled(singular()).tolist()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: linalg.eig(gradpy.eye(2)), NotImplementedError, r"\.cpu\(\)"),
        (lambda: linalg.inv(gradpy.ones(2, 3)), RuntimeError, "square"),
        (lambda: linalg.svd(gradpy.ones(3)), RuntimeError, "2 dimensions"),
        (lambda: linalg.det(gradpy.eye(2).long()), RuntimeError, "floating point"),
        (lambda: linalg.solve(gradpy.eye(2), gradpy.ones(3, 1)), RuntimeError, "AX = B"),
        (lambda: linalg.qr(gradpy.eye(2), "full"), RuntimeError, "mode"),
        (lambda: linalg.eigh(gradpy.eye(2), "LU"), RuntimeError, "UPLO"),
        (lambda: gradpy.geqrf(gradpy.empty(2**21 + 1, 1)), RuntimeError, "2,097,152 rows"),
        (lambda: linalg.inv([[1.0]]), TypeError, "expected a Tensor"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_other_triangle_is_not_read(device):
    lower = gradpy.tensor([[4.0, 0, 0], [2, 5, 0], [1, 1, 6]])
    spoiled = lower.masked_fill(lower == 0, math.nan)
    for function in linalg.cholesky, linalg.eigvalsh, lambda a: linalg.solve_triangular(a, lower, upper=False):
        assert function(spoiled).equal(function(lower))
