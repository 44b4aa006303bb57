"""`gradpy.sparse`."""

import pytest

import gradpy
from gradpy import sparse


def test_a_sparse_matrix_times_a_dense_one():
    values, x = gradpy.tensor([1.0, 2.0, 3.0], requires_grad=True), gradpy.tensor([[1.0], [10.0], [100.0]])
    matrix = gradpy.sparse_coo_tensor([[1, 0, 1], [2, 1, 2]], values)
    assert matrix.to_dense().tolist() == matrix.t().to_dense().T.tolist() == [[0, 2, 0], [0, 0, 4]]
    assert (matrix.coalesce().indices().tolist(), matrix.coalesce().values().tolist()) == ([[0, 1], [1, 2]], [2, 4])
    y = sparse.mm(matrix, x.requires_grad_())
    y.sum().backward()
    assert (y.tolist(), values.grad.tolist(), x.grad.tolist()) == ([[20], [400]], [100, 10, 100], [[0], [2], [4]])
    with pytest.raises(AttributeError, match="to_dense"):
        matrix.sum()
    with pytest.raises((TypeError, AttributeError)):
        gradpy.relu(matrix)
