import functools
import itertools
import types

import pytest

import gradpy
from gradpy.autograd import Function, GradcheckError, gradcheck, gradgradcheck


@pytest.fixture(params=[("gpu", gradpy.float32), ("cpu", gradpy.float64)], ids=["gpu", "float64"])
def x(request):
    device, dtype = request.param
    return gradpy.tensor([[0.5, -1, 1.5], [2, 0.25, -0.75]], device=device, dtype=dtype, requires_grad=True)


@pytest.fixture(params=[False, True], ids=["full", "fast"])
def fast(request):
    return request.param


def square_with(rule):
    class Square(Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx, grad):
            return rule(grad, *ctx.saved_tensors)

    return Square.apply


def test_right_gradients_pass_and_nothing_is_disturbed(x, fast):
    before = x.tolist(), x.device, x.dtype, gradpy.get_rng_state().tolist()
    square = square_with(lambda g, x: 2 * g * x)
    for check in gradcheck, gradgradcheck:
        assert check(
            lambda a, n, b, unused: (square(a) * n, a.argmax(), b, a[:0]), (x, 3, x * 2, x + 1), fast_mode=fast
        )
    assert (x.tolist(), x.device, x.dtype, gradpy.get_rng_state().tolist()) == before
    assert x.grad is None


def test_one_wrong_element_is_named(x, fast):
    square = square_with(lambda g, x: g * x * (2 + 0.1 * (x == 0.25)))
    message = r"(?s)output 1 with respect to input 1.*element \[1, 1\] and input element \[1, 1\].* 0.525 .* 0.5\."
    with pytest.raises(GradcheckError, match=message):
        gradcheck(lambda n, a: (a * n, square(a)), (2, x), fast_mode=fast)
    assert gradcheck(square, x, fast_mode=fast, raise_exception=False) is False
    assert gradcheck(square, x, fast_mode=fast, atol=0.1)


@pytest.mark.parametrize(
    "function",
    [square_with(lambda g, x: 2 * g.abs() * x), square_with(lambda g, x: g * x * float("nan")), gradpy.detach],
    ids=["nonlinear", "nan", "detached"],
)
def test_other_wrong_gradients_fail(x, fast, function):
    with pytest.raises(GradcheckError, match="output 0 with respect to input 0"):
        gradcheck(function, x, fast_mode=fast)


def test_a_wrong_second_derivative_fails(x, fast):
    square = square_with(lambda g, x: 2 * g * x.detach())
    assert gradcheck(square, x, fast_mode=fast)
    for upstream in None, gradpy.ones_like(x):
        with pytest.raises(GradcheckError, match="the gradient of input 0 with respect to input 0"):
            gradgradcheck(square, x, upstream, fast_mode=fast)


def test_backward_must_repeat(x):
    calls = itertools.count()
    square = square_with(lambda g, x: g * x * (2 + next(calls) % 2 * 1e-5))
    with pytest.raises(GradcheckError, match="not reentrant"):
        gradcheck(square, x)
    assert gradcheck(square, x, nondet_tol=1e-3)


def test_closures_and_modules_on_the_gpu(fast):
    x, w, layer = gradpy.randn(2, 3, requires_grad=True), gradpy.randn(3, 3), gradpy.nn.Linear(3, 2)
    for function in layer, layer.forward, lambda a: layer(a @ w).tanh(), functools.partial(gradpy.matmul, other=w):
        assert gradcheck(function, x, fast_mode=fast) and gradgradcheck(function, x, fast_mode=fast)
    assert gradcheck(lambda *_: layer(x), list(layer.parameters()), fast_mode=fast)
    assert w.is_cuda and layer.weight.is_cuda and layer.weight.grad is None


def test_what_cannot_be_checked_gets_advice():
    x, hidden = gradpy.randn(8, requires_grad=True), types.SimpleNamespace(w=gradpy.randn(8, 2))
    with pytest.raises(RuntimeError, match="pass every tensor that it uses as an input"):
        gradcheck(lambda a: a @ hidden.w, x)
    assert x.is_cuda
    with pytest.raises(ValueError, match="do not convert to float32"):
        gradcheck(lambda a: a.float() * 2, x)
    with pytest.raises(GradcheckError, match="random numbers"):
        gradcheck(lambda a: a * gradpy.rand(8), x)
    with pytest.raises(ValueError, match="requires_grad=True"):
        gradcheck(gradpy.sin, x.detach())
    with pytest.raises(TypeError, match="returns Tensors"):
        gradcheck(lambda a: 1.0, x)


def test_tensors_are_found_in_containers_attributes_and_nested_code():
    layers = {"all": [gradpy.nn.Linear(3, 3), gradpy.nn.Identity()]}
    layers["all"][1].matrix = gradpy.randn(3, 3)
    scope = {"weight": gradpy.randn(3, 3)}
    for function in (
        lambda x: layers["all"][0](x) @ layers["all"][1].matrix,
        eval("lambda x: sum(x @ weight for _ in range(2))", scope),
        lambda x: x @ gradpy.eye(3) @ gradpy.tensor([1.0, 2.0, 3.0]),
    ):
        assert gradcheck(function, gradpy.randn(3, requires_grad=True))


@pytest.mark.parametrize("dtype", [gradpy.float16, gradpy.bfloat16], ids=str)
@pytest.mark.parametrize("fast_mode", [False, True])
def test_16_bit_floats(device, dtype, fast_mode):
    def right(a, b):
        return (a @ b).tanh().softmax(-1)

    def wrong(a, b):
        return (a + 0.25 * (a - a.detach())) @ b

    inputs = [gradpy.randn(3, 3, dtype=dtype, requires_grad=True) for _ in range(2)]
    assert gradcheck(right, inputs, fast_mode=fast_mode)
    assert gradgradcheck(gradpy.sin, inputs[0], fast_mode=fast_mode)
    assert not gradcheck(wrong, inputs, fast_mode=fast_mode, raise_exception=False)
    assert not gradcheck(right, inputs, fast_mode=fast_mode, raise_exception=False, rtol=1e-6, atol=1e-6)


def test_autocast_widens_the_tolerances(on_cpu):
    inputs = [gradpy.randn(3, 3, requires_grad=True) for _ in range(2)]
    assert gradcheck(gradpy.autocast("cpu", gradpy.bfloat16)(gradpy.matmul), inputs)
