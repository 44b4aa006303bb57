"""`backward`, `.grad` and `autograd.grad`."""

import numpy as np
import pytest
import torch

import gradpy
from gradpy.autograd import grad

pytestmark = pytest.mark.usefixtures("device")


def leaf(*values):
    return gradpy.tensor([float(each) for each in values], requires_grad=True)


def test_gradient_weights_the_elements_and_calls_accumulate():
    x = leaf(1, 2)
    (x * x).backward(gradient=gradpy.tensor([1.0, 10.0]))
    first = x.grad
    assert first.tolist() == [2, 40]
    (3 * x).sum().backward()
    assert x.grad is first and first.tolist() == [5, 43] and not first.requires_grad


def test_several_roots_and_a_root_that_feeds_another():
    x = leaf(2)
    y = x * x
    gradpy.autograd.backward([y, y * 3, x])
    assert x.grad.tolist() == [17]


def test_control_flow_and_shared_results():
    x = y = leaf(1)
    while y < 1000:
        y = y + y
    y.backward()
    assert x.grad.tolist() == [1024]


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda x: (x * 2).backward(), RuntimeError, "only for scalar outputs"),
        (lambda x: (x * 2).backward(gradpy.ones(3)), RuntimeError, "Mismatch in shape"),
        (lambda x: (x * 2).backward([1.0, 1.0]), TypeError, "must be Tensors"),
        (lambda x: x.detach().sum().backward(), RuntimeError, "does not require grad"),
        (lambda x: x.sum().backward(inputs=[]), RuntimeError, "cannot be empty"),
        (lambda x: grad(x.sum(), x.detach()), RuntimeError, "does not require grad"),
        (lambda x: grad(x.sum(), leaf(1)), RuntimeError, "allow_unused"),
        (lambda x: x.long().requires_grad_(), RuntimeError, "floating point"),
        (lambda x: (x * 2).requires_grad_(False), RuntimeError, "leaf variables"),
        (lambda x: x.add_(1), RuntimeError, "a leaf Variable"),
        (lambda x: x[0].zero_(), RuntimeError, "a view of a leaf"),
        (lambda x: x.numpy(), RuntimeError, "detach"),
        (lambda x: setattr(x, "grad", gradpy.ones(3)), RuntimeError, r"\[3\]"),
        (lambda x: setattr(x, "grad", 1.0), TypeError, "Tensor or None"),
        (lambda x: gradpy.exp(x, out=gradpy.empty(2)), RuntimeError, "out="),
    ],
)
def test_mistakes_are_named(action, error, message):
    with pytest.raises(error, match=message):
        action(leaf(1, 2))


def test_a_graph_is_freed_unless_retained():
    x = leaf(3)
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.tolist() == [12]
    with pytest.raises(RuntimeError, match="a second time"):
        y.backward()
    assert gradpy.is_grad_enabled()


def test_a_graph_that_saved_nothing_can_run_again():
    x = leaf(3)
    y = (x + 1).sum()
    y.backward()
    y.backward()
    assert x.grad.tolist() == [2]


def test_inputs_limits_which_grads_are_filled():
    a, b = leaf(2), leaf(5)
    middle = a * b
    (middle * 3).backward(inputs=[a, middle])
    assert (a.grad.tolist(), middle.grad.tolist(), b.grad) == ([15], [3], None)


def test_grad_returns_gradients_and_leaves_grad_alone():
    x, unused = leaf(2), leaf(1, 1)
    y = x * x
    found = grad(y * y, [x, y, unused, x], allow_unused=True)
    assert [each if each is None else each.tolist() for each in found] == [[32], [8], None, [32]]
    assert x.grad is None
    assert grad(x * 2, unused, materialize_grads=True)[0].tolist() == [0, 0]


def test_grad_frees_only_the_part_that_it_ran():
    x = leaf(2)
    y = x * x
    grad(y * y, y)
    assert grad(y, x)[0].tolist() == [4]


def test_create_graph_gives_derivatives_of_any_order():
    x = leaf(2)
    y, found = x**4, []
    for _ in range(4):
        (y,) = grad(y, x, create_graph=True)
        found.append(y.item())
    assert found == pytest.approx([32, 48, 48, 24])


def test_backward_with_create_graph_leaves_a_differentiable_grad():
    x = leaf(3)
    (x**3).backward(create_graph=True)
    (x * x).backward(create_graph=True)
    assert grad(x.grad, x)[0].tolist() == [20]


def test_the_upstream_gradient_can_be_differentiated():
    x, upstream = leaf(3), leaf(1)
    (first,) = grad(x * x, x, upstream, create_graph=True)
    assert grad(first, upstream)[0].tolist() == [6]


def test_a_deep_graph_needs_no_recursion():
    x = y = leaf(0)
    for _ in range(5000):
        y = y + 1
    assert grad(y, x)[0].tolist() == [1]
    y.backward()
    del y
    assert x.grad.tolist() == [1]


@pytest.mark.parametrize(
    "join", [gradpy.add, lambda a, b: (a + b).view(2).clone(), lambda a, b: gradpy.cat([a[:1], a[1:]]) + b]
)
@pytest.mark.parametrize("factor", [None, 1])
def test_gradients_share_no_memory(join, factor):
    a, b, upstream = leaf(1, 2), leaf(3, 4), gradpy.ones(2)
    y = join(a, b)
    y.retain_grad()
    (y if factor is None else y * factor).backward(upstream)
    tensors = [a.grad, b.grad, y.grad, upstream]
    for i, each in enumerate(tensors):
        each.add_(i)
    assert [each.tolist() for each in tensors] == [[1, 1], [2, 2], [3, 3], [4, 4]]


def test_a_gradient_has_its_own_elements_and_its_leafs_layout():
    x = gradpy.ones(2, 3).t().requires_grad_()
    x.sum().backward()
    x.grad[0, 0] = 5
    assert x.grad.stride() == x.stride() and x.grad.sum().item() == 10


def test_a_leaf_frozen_after_the_forward_pass_gets_no_gradient():
    a, b = leaf(2), leaf(3)
    y = a * b
    a.requires_grad_(False)
    y.backward()
    assert (a.grad, b.grad.tolist()) == (None, [2])


def test_detach_shares_memory_and_the_version_but_no_history():
    x = leaf(1, 2)
    y = x.exp()
    cut = y.detach()
    assert cut.is_leaf and not cut.requires_grad and not y.is_leaf
    cut.zero_()
    assert y.tolist() == [0, 0]
    with pytest.raises(RuntimeError, match="modified by an inplace operation: ExpBackward"):
        y.sum().backward()


def test_a_view_keeps_its_history_when_its_base_is_detached():
    x = leaf(1, 2)
    y = x * 3
    first = y[0]
    y.detach_()
    first.backward()
    assert x.grad.tolist() == [3, 0] and not y.requires_grad


def test_writes_through_data_go_unnoticed():
    x = leaf(1, 2)
    y = (x * x).sum()
    x.data.mul_(2)
    x.data[0] = 7
    y.backward()
    assert x.grad.tolist() == [14, 8]


def test_assigning_data_replaces_the_elements_of_a_leaf():
    x = leaf(1)
    x.data = gradpy.tensor([1.0, 2.0, 3.0])
    (x * x).sum().backward()
    assert x.is_leaf and x.grad.tolist() == [2, 4, 6]


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.mul_(2),
        lambda x: x.zero_(),
        lambda x: x[1:].copy_(gradpy.ones(1)),
        lambda x: x.__setitem__([0], 1),
        lambda x: x.uniform_(),
        lambda x: gradpy.neg(x, out=x),
    ],
)
def test_every_kind_of_write_to_a_saved_tensor_is_noticed(write):
    factor = gradpy.ones(2)
    y = leaf(1, 2) * factor
    write(factor)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_grad_fn_names_the_ops():
    x = leaf(1)
    node = (x * 2).exp().grad_fn
    names = []
    while node:
        names.append(node.name())
        node = node.next_functions[0][0] if node.next_functions else None
    assert names == ["ExpBackward", "MulBackward", "AccumulateGrad"] and x.grad_fn is None


def test_second_derivatives_through_a_small_network():
    def penalty(lib):
        random = np.random.default_rng(0)
        x, w, v = (
            lib.tensor(random.normal(size=shape).astype(np.float32), requires_grad=True)
            for shape in [(2, 2, 5, 4), (4, 2, 3, 2), (3, 4)]
        )
        F = lib.nn.functional
        scores = F.linear(F.max_pool2d(F.conv2d(x, w).tanh(), 2).flatten(1), v)
        (slope,) = lib.autograd.grad(F.nll_loss(scores.log_softmax(1), lib.tensor([2, 0])), x, create_graph=True)
        return [each.numpy() for each in lib.autograd.grad((slope * slope).sum(), [x, w, v])]

    for got, want in zip(penalty(gradpy), penalty(torch)):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5)


def test_retains_grad():
    leaf = gradpy.ones(2, requires_grad=True)
    first, second = leaf.unbind()
    leaf.retain_grad(), second.retain_grad()
    assert [each.retains_grad for each in (leaf, first, second)] == [False, False, True]
