"""`autograd.Function`."""

import pytest

import gradpy
from gradpy.autograd import Function, grad
from gradpy.autograd.function import once_differentiable

pytestmark = pytest.mark.usefixtures("device")


@pytest.fixture
def x(device):
    return gradpy.tensor([1.0, 2.0], requires_grad=True)


def define(forward, backward):
    return type("Custom", (Function,), {"forward": staticmethod(forward), "backward": staticmethod(backward)}).apply


class Product(Function):
    @staticmethod
    def forward(ctx, a, b, scale):
        assert not gradpy.is_grad_enabled()
        ctx.save_for_backward(a, None, b)
        ctx.scale = scale
        return a * b * scale

    @staticmethod
    def backward(ctx, g):
        a, _, b = ctx.saved_tensors
        return g * b * ctx.scale, g * a * ctx.scale if ctx.needs_input_grad[1] else None, None


class Exp(Function):
    @staticmethod
    def forward(x, rate=1.0):
        return (x * rate).exp()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.rate = inputs[1]
        ctx.save_for_backward(output)

    @staticmethod
    def backward(ctx, g):
        return g * ctx.saved_tensors[0] * ctx.rate, None


def test_gradients_are_summed_over_broadcast_dimensions(x):
    b = gradpy.tensor(3.0, requires_grad=True)
    y = Product.apply(x, b, 2)
    y.sum().backward()
    assert (x.grad.tolist(), b.grad.item(), y.grad_fn.name()) == ([6, 6], 6, "ProductBackward")


def test_needs_input_grad(x):
    seen = []
    define(lambda ctx, *args: seen.append(ctx.needs_input_grad), None)(x, x.detach(), 3)
    assert seen == [(True, False, False)]


def test_nothing_is_recorded_without_need(x):
    assert not Product.apply(x.detach(), x.detach(), 1).requires_grad
    with gradpy.no_grad():
        assert not Product.apply(x, x, 1).requires_grad


@pytest.mark.parametrize(
    ("function", "expected"),
    [(lambda x: Product.apply(x, x, 3), [6, 6]), (lambda x: Exp.apply(x - x.detach(), rate=2.0), [4, 4])],
)
def test_saved_inputs_and_outputs_give_second_derivatives(x, function, expected):
    (first,) = grad(function(x).sum(), x, create_graph=True)
    assert grad(first.sum(), x)[0].tolist() == pytest.approx(expected)


def test_saved_tensors_are_checked_and_freed(x):
    y = Exp.apply(x)
    y.sum().backward()
    with pytest.raises(RuntimeError, match="a second time"):
        y.sum().backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        Exp.apply(x).add_(1).sum().backward()


@pytest.mark.parametrize(("materialize", "expected"), [(True, [0, 0]), (False, None)])
def test_unused_and_non_differentiable_outputs(x, materialize, expected):
    seen = []

    def forward(ctx, x):
        constant = x * 4
        ctx.mark_non_differentiable(constant)
        ctx.set_materialize_grads(materialize)
        return x * 2, x * 3, constant, x.long(), "text"

    def backward(ctx, used, unused, *others):
        seen.append(unused if unused is None else unused.tolist())
        return used * 2

    *tensors, text = define(forward, backward)(x)
    assert [each.requires_grad for each in tensors] == [True, True, False, False] and text == "text"
    tensors[0].sum().backward()
    assert seen == [expected] and x.grad.tolist() == [2, 2]


@pytest.mark.parametrize(("part", "expected"), [(lambda y: y, [2, 2]), (lambda y: y[1:], [1, 2])])
def test_mark_dirty(x, part, expected):
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2)

    double, y = define(forward, lambda ctx, g: g * 2), x * 1
    written = part(y)
    assert double(written) is written
    y.sum().backward()
    assert x.grad.tolist() == expected
    with pytest.raises(RuntimeError, match="leaf"):
        double(x)


def test_returning_an_input_leaves_its_history_alone(x):
    y = define(lambda ctx, x: x, lambda ctx, g: -g)(x)
    (y * 3 + x).sum().backward()
    assert x.is_leaf and x.grad.tolist() == [-2, -2]
    with pytest.raises(RuntimeError, match="custom Function"):
        y.mul_(2)


def test_a_returned_gradient_is_not_reused_as_grad(x):
    mine = gradpy.ones(2)
    for _ in range(2):
        define(lambda ctx, x: x * 1, lambda ctx, g: mine)(x).sum().backward()
    assert (mine.tolist(), x.grad.tolist()) == ([1, 1], [2, 2])


def test_none_counts_as_no_gradient(x):
    define(lambda ctx, x: x * 1, lambda ctx, g: None)(x * 2).sum().backward()
    assert x.grad is None


def test_backward_may_run_another_backward(x):
    weight = gradpy.tensor(3.0, requires_grad=True)

    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x * weight

    def recompute(ctx, g):
        again = ctx.saved_tensors[0].detach().requires_grad_()
        with gradpy.enable_grad():
            (again * again * weight).backward(g)
        return again.grad

    (define(forward, recompute)(x) + weight).sum().backward()
    assert (x.grad.tolist(), weight.grad.item()) == ([6, 12], 7)


def test_once_differentiable(x):
    square = define(lambda ctx, x: x * 2, once_differentiable(lambda ctx, g: g * 2))
    (first,) = grad((square(x) * x).sum(), x, create_graph=True)
    assert first.tolist() == [4, 8]
    with pytest.raises(RuntimeError, match="once_differentiable"):
        first.sum().backward()


@pytest.mark.parametrize(
    ("backward", "error", "message"),
    [
        (lambda ctx, g: g, RuntimeError, "incorrect number"),
        (lambda ctx, g: (g, None, g), RuntimeError, "incorrect number"),
        (lambda ctx, g: (g, g), RuntimeError, "took no Tensor"),
        (lambda ctx, g: (gradpy.ones(3), None), RuntimeError, "invalid gradient at index 0"),
        (lambda ctx, g: (1.0, None), TypeError, "Tensors or None"),
        (Function.backward, NotImplementedError, "must define backward"),
    ],
)
def test_a_wrong_backward_is_named(x, backward, error, message):
    with pytest.raises(error, match=message):
        define(lambda ctx, x, n: x * n, backward)(x, 2).sum().backward()


def test_a_write_to_memory_that_an_output_shares_is_noticed():
    class Identity(gradpy.autograd.Function):
        forward = staticmethod(lambda ctx, x: x)
        backward = staticmethod(lambda ctx, grad: grad)

    x = gradpy.ones(2, requires_grad=True)
    hidden = x * 1
    y = Identity.apply(hidden)
    hidden.mul_(3)
    with pytest.raises(RuntimeError, match="inplace"):
        y.sum().backward()
    with gradpy.no_grad():
        assert not Identity.apply(x).requires_grad


def test_once_differentiable_takes_a_list_of_gradients_as_a_plain_backward_does(x):
    add = define(lambda ctx, a, b: a + b, once_differentiable(lambda ctx, g: [g, 2 * g]))
    add(x, x).sum().backward()
    assert x.grad.tolist() == [3, 3]
