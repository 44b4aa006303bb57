import sys

import numpy as np
import pytest
import torch
from hypothesis import find, given, settings
from hypothesis import strategies as st

import gradpy
from gradpy.autograd import Function, gradcheck
from gradpy.testing import assert_close
from gradpy.testing import strategies as gs

searching = settings(max_examples=300)


@given(
    gs.shapes(min_side=0),
    st.sampled_from([gradpy.float32, gradpy.float64, gradpy.int64, gradpy.uint8, gradpy.bool]),
    st.data(),
)
def test_tensors_have_the_shape_dtype_and_range_asked_for(shape, dtype, data):
    x = data.draw(gs.tensors(shape, dtype=dtype, device="cpu", min_value=1, max_value=3))
    assert (x.shape, x.dtype) == (shape, dtype)
    assert ((x.numpy() >= 1) & (x.numpy() <= 3)).all()


@pytest.mark.parametrize(
    ("view", "shows"),
    [
        ("transposed", lambda x: x.stride() == (1, 2)),
        ("sliced", lambda x: x.storage_offset()),
        ("expanded", lambda x: 0 in x.stride()),
    ],
)
def test_each_view_is_drawn(view, shows):
    x = find(gs.tensors((2, 3), device="cpu", views=[view], requires_grad=True), shows, settings=searching)
    assert x.is_leaf and x.requires_grad and shows(x)


@given(gs.conv_geometries(), gs.pool_geometries())
def test_pytorch_accepts_the_geometry(conv, pool):
    assert torch.conv2d(torch.ones(conv.input), torch.ones(conv.weight), **conv.options).numel()
    assert torch.max_pool2d(torch.ones(pool.input), **pool.options).eq(1).all()


@given(gs.expressions(), st.data())
def test_the_repr_of_an_expression_runs_in_pytorch(expression, data):
    inputs = [data.draw(gs.tensors(shape, dtype=gradpy.float64, device="cpu")) for shape in expression.shapes]
    exec(repr(expression), scope := {})
    assert_close(expression(*inputs).numpy(), scope["expression"](*(torch.tensor(x.numpy()) for x in inputs)).numpy())


def test_a_wrong_gradient_is_found_and_shrunk():
    class Sine(Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x.sin()

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.saved_tensors[0].sin()

    def fails(expression):
        inputs = [gradpy.full(shape, 0.3, device="cpu", requires_grad=True) for shape in expression.shapes]
        return not gradcheck(expression, inputs, fast_mode=True, raise_exception=False)

    found = find(gs.expressions(functions={"sine": Sine.apply}), fails, settings=searching)
    assert repr(found) == "def expression(x0):  # shapes [(1,)]\n    return sine(x0)"


def test_without_hypothesis_the_strategies_say_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "hypothesis", None)
    monkeypatch.delitem(sys.modules, gs.__name__)
    monkeypatch.delattr(gradpy.testing, "strategies")
    with pytest.raises(ImportError, match="pip install hypothesis"):
        gradpy.testing.strategies.shapes()


@pytest.mark.parametrize(
    "case",
    [
        lambda t: (t([1.0, 2.0]), t([1.0, 2.000001]), {}),
        lambda t: (t([1.0, 2.0]), t([1.0, 2.001]), {}),
        lambda t: (t([1.0]), t([1.1]), {"rtol": 0.1, "atol": 0}),
        lambda t: (t([1.0]), t([1.0]), {"rtol": 0.1}),
        lambda t: (t([1.0]), t(1.0), {}),
        lambda t: (t(1.0), t(1), {}),
        lambda t: (t(1.0), t(1), {"check_dtype": False}),
        lambda t: (t(2**60), t(2**60 + 1), {}),
        lambda t: (t([np.nan, np.inf]), t([np.nan, np.inf]), {}),
        lambda t: (t([np.nan, np.inf]), t([np.nan, np.inf]), {"equal_nan": True}),
        lambda t: (t([[1, 2], [2, 1]]), t([[1, 2], [2, 1]]).T, {"check_stride": True}),
        lambda t: (t(1.0), 1.0, {}),
        lambda t: (1, 1.0, {}),
        lambda t: ({"a": [t(True), None, 2.0]}, {"a": (t(True), None, 2.0)}, {}),
        lambda t: ({"a": 1}, {"b": 1}, {}),
        lambda t: ([1], [1, 2], {}),
    ],
)
def test_assert_close_agrees_with_pytorch(case):
    def outcome(lib):
        actual, expected, options = case(lambda values: lib.tensor(values, device="cpu"))
        try:
            return lib.testing.assert_close(actual, expected, **options)
        except (AssertionError, TypeError, ValueError) as error:
            return type(error)

    assert outcome(gradpy) == outcome(torch)


def test_assert_close_says_where():
    a, b = gradpy.tensor([1.0, 2.0]), gradpy.tensor([1.0, 3.0])
    with pytest.raises(AssertionError, match=r"(?s)^step 3: .*at \[1\]: got 2.0, expected 3.0.*item \['w'\]"):
        assert_close({"w": a}, {"w": b}, msg="step 3: {}".format)
    with pytest.raises(AssertionError, match="device"):
        assert_close(a, a.cpu())
    assert_close(a, a.cpu(), check_device=False)


@settings(max_examples=60)
@given(gs.tensors((4, 4), dtype=gs.dtypes(stored_only=True), device="cpu", min_value=0.1, max_value=3.3, views=()))
def test_every_dtype_is_drawn_within_its_bounds(x):
    assert all(0.1 <= each <= 3.3 for each in x.flatten().tolist())


@given(gs.tensors((256,), dtype=gs.dtypes(floating=True), device="cpu", views=()))
def test_rounding_makes_no_ties(x):
    assert x.is_floating_point() and len(set(x.tolist())) == 256


def test_the_narrow_dtypes_are_drawn():
    for wanted in gradpy.bfloat16, gradpy.int8:
        assert find(gs.dtypes(), lambda each: each is wanted)  # noqa: B023


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float8_e4m3fn", "int16"])
def test_assert_close_allows_as_many_steps_as_pytorch(name):
    def passes(lib, steps):
        bits = np.array([0x38 if "8" in name else 0x3C00, 0], "uint8" if "8" in name else "int16")
        expected, actual = (lib.from_numpy(each).view(getattr(lib, name))[:1] for each in (bits, bits + steps))
        try:
            lib.testing.assert_close(actual, expected)
        except AssertionError:
            return False
        return True

    assert [passes(gradpy, steps) for steps in range(5)] == [passes(torch, steps) for steps in range(5)]


def test_assert_close_matches_float8_nans():
    x = gradpy.tensor(gradpy.nan, dtype=gradpy.float8_e4m3fn, device="cpu")
    assert_close(x, x, equal_nan=True)
