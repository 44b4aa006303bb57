"""Sparse tensors, against the same program on dense ones and against PyTorch's."""

import copy
import pickle

import numpy as np
import pytest
import torch

import gradpy
from gradpy import nn, sparse
from gradpy.sparse import products
from gradpy.testing import assert_close

INDEX = [[2, 0, 2, 1, 0, 2], [3, 1, 3, 0, 2, 0]]  # unsorted, with a pair twice, and row 3 empty
F = nn.functional


def test_a_sparse_matrix_times_a_dense_one():
    values, x = gradpy.tensor([1.0, 2.0, 3.0], requires_grad=True), gradpy.tensor([[1.0], [10.0], [100.0]])
    matrix = gradpy.sparse_coo_tensor([[1, 0, 1], [2, 1, 2]], values)
    assert matrix.to_dense().tolist() == matrix.t().to_dense().T.tolist() == [[0, 2, 0], [0, 0, 4]]
    assert (matrix.coalesce().indices().tolist(), matrix.coalesce().values().tolist()) == ([[0, 1], [1, 2]], [2, 4])
    y = sparse.mm(matrix, x.requires_grad_())
    y.sum().backward()
    assert (y.tolist(), values.grad.tolist(), x.grad.tolist()) == ([[20], [400]], [100, 10, 100], [[0], [2], [4]])


# Each takes a (4, 5) matrix that may be sparse, and a dense one.
PROGRAMS = [
    "s @ d.T", "d @ s.t()", "s.T.mm(d)", "s.mv(d[0])", "d[:, 0] @ s", "s @ gradpy.stack([d.T, -d.T])",
    "gradpy.stack([d, -d]) @ s.T", "s @ s.T", "gradpy.spmm(s, d.T)", "gradpy.stack([s, 2 * s]) @ d.T",
    "gradpy.stack([s, 2 * s]).bmm(gradpy.stack([d.T, -d.T]))", "sparse.addmm(d[:, 0], s, d.T, beta=2, alpha=3)",
    "F.linear(s, d, d[:, 0])", "F.linear(d, s)", "s + d", "d.sub(s, alpha=2)", "d.clone().add_(s)", "s - s * s / 3",
    "s.clone().mul_(2).add_(s)", "sum([s, s])", "s * d", "d[:, :1] * s * d[0]", "s[:, :4] * s[:, :4].T",
    "(-s).relu() + s.abs().pow(1.5).tanh()", "s.sum()", "s.sum(0)", "s.sum(-1, keepdim=True)", "s.norm()", "s[2]",
    "s[2, 3]", "s[1:, -2]", "s.index_select(1, gradpy.tensor([3, 0, 3, 4]))", "gradpy.cat([s, s], 1)",
    "gradpy.vstack(list(s))", "s.unsqueeze(1).permute(2, 0, 1)", "s.to_sparse_csc().to_sparse_csr().to_sparse()",
    "(s * d).to_dense().to_sparse(1).sum(1)", "gradpy.zeros_like(s) @ d.T + s.sum()",
    "gradpy.zeros_like(s) * s + gradpy.zeros_like(s) @ s.T @ s + s",
]  # fmt: skip


def check(program, layout):
    values, dense = gradpy.randn(6, requires_grad=True), gradpy.randn(4, 5, requires_grad=True)
    matrix = getattr(gradpy.sparse_coo_tensor(INDEX, values, (4, 5)), layout)()
    plain = values.new_zeros(4, 5).index_put(tuple(gradpy.tensor(INDEX)), values, accumulate=True)
    got, want = (eval(program, globals(), {"s": each, "d": dense}).to_dense() for each in (matrix, plain))
    assert_close(got, want, msg=lambda text: f"{program}: {text}")
    upstream = gradpy.randn(want.shape)
    grads = (gradpy.autograd.grad(each, [values, dense], upstream, materialize_grads=True) for each in (got, want))
    assert_close(*grads, msg=lambda text: f"{program}: {text}")


@pytest.mark.parametrize("layout", ["to_sparse_coo", "to_sparse_csr", "to_sparse_csc"])
def test_ops_and_gradients(on_cpu, layout, monkeypatch):
    monkeypatch.setattr(products, "_MOST_TERMS", 10)
    for program in PROGRAMS:
        check(program, layout)


def test_on_the_gpu():
    check("(s @ s.T + s[:, :4]) @ d * (d @ (s * s).T).sum(1, keepdim=True)", "to_sparse_csr")


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(
    "program",
    [
        "s.coalesce()", "h.coalesce()", "h.to_dense().to_sparse(2)", "s.to_dense().to_sparse()", "s.to_sparse_csr()",
        "s.to_sparse_csr().t()", "s.to_dense().to_sparse_csc()", "t.sparse.sum(h, [0, 2])", "t.sparse.sum(h, [0, 1])",
        "t.sparse.sum(s.long())", "t.sparse.softmax(s, 1)", "t.sparse.log_softmax(h * 50, 0)", "t.sparse.softmax(h, 2)",
        "t.sparse.mm(s, s.t())", "s.to_dense().exp().sparse_mask(s.coalesce())", "h.transpose(0, 1).coalesce()",
        "t.sparse.mm(s.to_sparse_csr(), d, 'amax')", "t.sparse.mm(s.to_sparse_csr(), d, 'mean')",
        "t.sparse.sampled_addmm(s.to_sparse_csr(), d[:4], d.T, beta=2.0)", "t.sparse_coo_tensor(size=(2, 3))",
        "t.sparse_csr_tensor([0, 2, 2, 3], [0, 2, 1], [1.0, 2, 3])", "t.tensor(2.0).to_sparse()", "s.bool().to_dense()",
        "t.sparse_csc_tensor([0, 2, 2, 3], [0, 2, 1], [1, 2, 3], (4, 3)).to_dense()", "t.zeros(2, 2).to_sparse_csr()",
    ],
)  # fmt: skip
def test_as_in_pytorch(on_cpu, program):
    values = np.random.default_rng(0).normal(size=(6, 2)).astype(np.float32)
    parts = {
        "strided": [],
        "sparse_coo": ["indices", "values"],
        "sparse_csr": ["crow_indices", "col_indices", "values"],
    }
    found = []
    for t in (gradpy, torch):
        s, h = (t.sparse_coo_tensor(INDEX, t.tensor(x), (4, 5, *x.shape[1:])) for x in (values[:, 0], values))
        result = eval(program, {"t": t, "s": s, "h": h, "d": t.tensor(values[:5])})
        layout = repr(result.layout).partition(".")[2]
        names = parts.get(layout, ["ccol_indices", "row_indices", "values"])
        found.append((layout, [getattr(result, name)().numpy() for name in ("to_dense", *names)]))
    assert found[0][0] == found[1][0]
    for got, want in zip(found[0][1], found[1][1]):
        np.testing.assert_allclose(got, want, atol=1e-5, rtol=1e-5, strict=True)


def test_a_sparse_leaf(on_cpu):
    leaf, weights = gradpy.sparse_coo_tensor(INDEX, gradpy.ones(6), (4, 5), requires_grad=True), gradpy.randn(4, 5)
    start, expected = leaf.to_dense().detach(), weights * leaf.to_dense().bool()
    assert_close(gradpy.autograd.grad((leaf * weights).sum(), leaf)[0].to_dense(), expected)
    for step in (1, 2):
        for _ in range(2):
            (leaf * weights).sum().backward()
        with gradpy.no_grad():
            leaf -= leaf.grad / 2
        leaf.grad.zero_()
        assert_close(leaf.detach().to_dense(), start - step * expected)
    with pytest.raises(RuntimeError, match="leaf"):
        leaf.mul_(2)
    twin = copy.deepcopy(leaf)
    twin.sum().backward()
    assert twin.grad.sum() == 5 and leaf.grad.sum() == 0


class GraphLayer(nn.Module):
    def __init__(self, scale=1.0):
        super().__init__()
        self.register_buffer("edges", gradpy.sparse_coo_tensor(INDEX, gradpy.arange(6.0) * scale, (4, 4)))

    def forward(self, x):
        return self.edges @ x


def test_as_a_buffer(on_cpu):
    layer, other, x = GraphLayer(), GraphLayer(2.0), gradpy.randn(4, 2)
    other.load_state_dict(layer.state_dict())
    for each in (other, copy.deepcopy(layer), copy.copy(layer), pickle.loads(pickle.dumps(layer))):
        assert isinstance(each.edges, gradpy.Tensor) and each(x).equal(layer(x))
    copy.deepcopy(layer).edges.values().zero_()
    assert layer.edges.values().any() and "nnz=6" in repr(layer.edges)
    moved = layer.to("gpu", gradpy.float16).edges
    assert (moved.is_sparse, moved.dtype, moved.indices().is_cuda, moved.size()) == (True, gradpy.half, True, (4, 4))


def test_compiled(on_cpu):
    layer, x = GraphLayer(), gradpy.randn(4, 2)
    step = gradpy.compile(lambda matrix, x: (layer(x) + matrix.t() @ x, matrix * 2), fullgraph=True)
    for scale in range(5):
        matrix = layer.edges = GraphLayer(float(scale)).edges
        dense, doubled = step(matrix, x)
        assert_close((dense, doubled.to_dense()), (layer(x) + matrix.t() @ x, matrix.to_dense() * 2))


def test_an_earlier_pickle(on_cpu):
    state = {"_pairs": gradpy.tensor(INDEX), "_entries": gradpy.ones(6), "shape": gradpy.Size([4, 5]), "is_cuda": False}
    data = b"\x80\x02cgradpy.sparse\nSparseMatrix\n)\x81" + pickle.dumps(state, 2)[2:-1] + b"b."
    assert pickle.loads(data).to_dense()[2].tolist() == [1, 0, 0, 2, 0]


def test_a_huge_graph_never_becomes_dense(on_cpu):
    scale = gradpy.ones(10**6, 1, requires_grad=True)
    matrix = gradpy.sparse_coo_tensor(INDEX, gradpy.ones(6), (10**6, 10**6)) * scale
    ((matrix + matrix.t()) @ scale.detach()).sum().backward()
    assert scale.grad[:4, 0].tolist() == [4, 2, 6, 0]


@pytest.mark.parametrize(
    ("program", "error", "text"),
    [
        ("s.exp()", NotImplementedError, "exp is not implemented for sparse"),
        ("F.dropout(s)", NotImplementedError, "dropout"),
        ("s.numpy()", NotImplementedError, "numpy"),
        ("s + 1", NotImplementedError, "add of a number"),
        ("nn.Parameter(s)", NotImplementedError, "register_buffer"),
        ("s @ s", RuntimeError, "cannot be multiplied"),
        ("s + s.t()", RuntimeError, "same shape"),
        ("s.crow_indices()", RuntimeError, "layout"),
        ("make(INDEX, [1.0])", RuntimeError, "6 indices but 1 values"),
        ("make(INDEX, [1.0] * 6, (4, 5, 6))", RuntimeError, "does not suit"),
        ("make(INDEX, [1.0] * 6, (4, 3)).coalesce()", RuntimeError, "index 3 for dim 1"),
        ("make([[-1]], [1.0], (4,), check_invariants=True)", RuntimeError, "index -1"),
        ("make([[-1]], [1.0], (4,)).to_dense()", IndexError, "index"),
        ("gradpy.sparse_csr_tensor([0, 2, 1], [0], [1.0])", RuntimeError, "offsets"),
    ],
)
def test_errors(on_cpu, program, error, text):
    make = gradpy.sparse_coo_tensor
    with pytest.raises(error, match=text):
        eval(program, globals(), {"s": make(INDEX, gradpy.ones(6), (4, 5)), "make": make})


def test_saved_for_a_custom_backward(on_cpu):
    class Product(gradpy.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(matrix := GraphLayer().edges)
            return matrix @ x

        @staticmethod
        def backward(ctx, grad):
            return ctx.saved_tensors[0].t() @ grad

    x = gradpy.ones(4, requires_grad=True)
    Product.apply(x).sum().backward()
    assert x.grad.tolist() == [8, 1, 4, 2]
