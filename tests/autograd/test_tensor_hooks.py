"""`register_hook` and `retain_grad`."""

import pytest

import gradpy

pytestmark = pytest.mark.usefixtures("device")


@pytest.fixture
def x(device):
    return gradpy.tensor([1.0, 2.0], requires_grad=True)


def test_hooks_see_the_whole_gradient_once_in_order(x):
    y, seen = x * 2, []
    y.register_hook(lambda g: g * 10)
    y.register_hook(lambda g: seen.append(g.tolist()))
    (y + y * 3).sum().backward()
    assert seen == [[40, 40]] and x.grad.tolist() == [80, 80]


def test_a_leafs_hook_outlives_a_graph_until_it_is_removed(x):
    handle = x.register_hook(lambda g: g * 10)
    x.sum().backward()
    assert gradpy.autograd.grad(x.sum(), x)[0].tolist() == [10, 10]
    handle.remove()
    x.sum().backward()
    assert x.grad.tolist() == [11, 11]


def test_what_a_hook_keeps_or_returns_is_not_reused_as_grad(x):
    kept, mine = [], gradpy.ones(2)
    x.register_hook(kept.append)
    x.register_hook(lambda g: mine)
    for _ in range(2):
        (x * 3).sum().backward()
    assert [each.tolist() for each in (*kept, mine, x.grad)] == [[3, 3], [3, 3], [1, 1], [2, 2]]


def test_a_hook_belongs_to_the_value_before_an_in_place_op(x):
    y, seen = x * 1, []
    y.register_hook(lambda g: seen.append(g.tolist()))
    y.mul_(5).sum().backward()
    assert seen == [[5, 5]]


def test_a_hook_on_one_of_several_results(x):
    first, second = x.unbind()
    second.register_hook(lambda g: g * 7)
    (first + second).backward()
    assert x.grad.tolist() == [1, 7]


@pytest.mark.parametrize(
    ("hook", "error"), [(lambda g: g[:1], RuntimeError), (lambda g: g.long(), RuntimeError), (lambda g: 1, TypeError)]
)
def test_a_hook_must_return_a_matching_tensor(x, hook, error):
    x.register_hook(hook)
    with pytest.raises(error, match="hook"):
        x.sum().backward()


def test_both_need_a_tensor_that_requires_a_gradient(x):
    with pytest.raises(RuntimeError, match="doesn't require gradient"):
        x.detach().register_hook(print)
    with pytest.raises(RuntimeError, match="doesn't require gradient"):
        x.detach().retain_grad()


def test_retain_grad_accumulates_what_the_hooks_leave(x):
    y, plain = x * 2, x * 2
    y.retain_grad()
    y.register_hook(lambda g: g * 10)
    for _ in range(2):
        (y + plain).sum().backward(retain_graph=True)
    assert (y.grad.tolist(), plain.grad) == ([20, 20], None)


@pytest.mark.parametrize("write", [lambda y: y.mul_(5), lambda y: y[:1].mul_(5)])
def test_retain_grad_follows_the_tensor_through_in_place_ops(x, write):
    y = x * 1
    y.retain_grad()
    write(y)
    (y * 3).sum().backward()
    assert y.grad.tolist() == [3, 3]


@pytest.mark.parametrize(
    "part", [lambda y: y[:, -1], lambda y: y[1:], lambda y: y.diagonal(), lambda y: y.unfold(1, 2, 1)]
)
def test_the_gradient_of_a_part_of_a_transposed_tensor_is_contiguous(part):
    y, strides = gradpy.ones(4, 3, 5, requires_grad=True).transpose(0, 1), []
    y.register_hook(lambda g: strides.append(g.stride()))
    part(y).sum().backward()
    assert strides == [(20, 5, 1)]
