"""The GPU's gradients against float64 finite differences on cpu. Each new kernel compiles, so examples are few."""

import operator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradpy
from gradpy.autograd import gradcheck, gradgradcheck
from gradpy.nn import functional as F
from gradpy.testing import strategies as gs

few = settings(max_examples=settings.default.max_examples // 4)
UNTIED = ("transposed", "sliced")  # a maximum has no derivative at a tie


def leaves(data, *shapes, **options):
    return [data.draw(gs.tensors(shape, device="gpu", requires_grad=True, **options)) for shape in shapes]


def check_twice(function, inputs):
    assert gradcheck(function, inputs, fast_mode=True)
    assert gradgradcheck(function, inputs, fast_mode=True)


@given(
    st.sampled_from([operator.add, operator.sub, operator.mul, operator.truediv, operator.pow]),
    gs.broadcastable_shapes(),
    st.data(),
)
def test_broadcasting(function, shapes, data):
    assert gradcheck(function, leaves(data, *shapes, min_value=0.5), fast_mode=True)


@few
@given(gs.broadcastable_shapes(max_dims=2), gs.shapes(min_dims=3, max_dims=3, max_side=9), st.data())
def test_batched_matmul(batches, sizes, data):
    m, k, n = sizes
    check_twice(gradpy.matmul, leaves(data, (*batches[0], m, k), (*batches[1], k, n)))


@given(
    st.sampled_from(["sum", "mean", "amax", "amin", "var"]), gs.shapes(min_dims=1, min_side=2), st.booleans(), st.data()
)
def test_reductions(name, shape, keepdim, data):
    dims = data.draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, unique=True))
    inputs = leaves(data, shape, views=UNTIED)
    assert gradcheck(lambda x: getattr(x, name)(dims, keepdim=keepdim), inputs, fast_mode=True)


@few
@given(gs.shapes(min_dims=1, max_dims=3), st.integers(1, 9), st.data())
def test_linear(shape, width, data):
    check_twice(F.linear, leaves(data, shape, (width, shape[-1]), (width,)))


@few
@given(gs.conv_geometries(), st.data())
def test_convolution(geometry, data):
    inputs = leaves(data, geometry.input, geometry.weight, geometry.weight[:1])
    check_twice(lambda *args: gradpy.conv2d(*args, **geometry.options), inputs)


@few
@given(gs.pool_geometries(), st.data())
def test_pooling(geometry, data):
    check_twice(lambda x: gradpy.max_pool2d(x, **geometry.options).sin(), leaves(data, geometry.input, views=UNTIED))


@few
@pytest.mark.parametrize("function", [gradpy.softmax, gradpy.log_softmax])
@given(gs.shapes(min_dims=1), st.data())
def test_softmax(function, shape, data):
    check_twice(function, [*leaves(data, shape), data.draw(st.integers(-len(shape), len(shape) - 1))])


@given(gs.expressions(), st.data())
def test_expression_graphs(expression, data):
    check_twice(expression, leaves(data, *expression.shapes))
