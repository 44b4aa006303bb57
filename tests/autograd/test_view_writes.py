"""Random programs of views and in-place ops, which must give PyTorch's values and gradients."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import gradpy

VIEWS = {
    "first": lambda x: x[0] if x.ndim else x,
    "last column": lambda x: x[..., -1] if x.ndim else x,
    "tail": lambda x: x[len(x) // 2 :] if x.ndim else x,
    "every other": lambda x: x[..., ::2] if x.ndim else x,
    "transpose": lambda x: x.transpose(0, -1),
    "unsqueeze": lambda x: x[None] if x.ndim < 3 else x.squeeze(),
    "reshape": lambda x: x.reshape(-1),
    "expand": lambda x: x.expand(2, *x.shape)[1],
    "clone": lambda x: x.clone(),
    "add": lambda x: x + 1,
}


def fitted(other, x):
    """An operand for `x` that depends on `other` and shares no memory with it."""
    return other.clone() if other.shape == x.shape else other.mean()


WRITES = {
    "scale": lambda x, other: x.mul_(1.5),
    "add": lambda x, other: x.add_(fitted(other, x)),
    "multiply": lambda x, other: x.mul_(fitted(other, x)),
    "copy": lambda x, other: x.copy_(fitted(other, x)),
    "zero": lambda x, other: x.zero_(),
    "sin": lambda x, other: x.sin_(),
    "assign": lambda x, other: x.__setitem__(-1 if x.ndim else ..., other.mean()),
    "assign by index": lambda x, other: x.__setitem__([0] if x.ndim else ..., other.mean()),
    "assign by mask": lambda x, other: x.__setitem__(x > 0.123, 0.5),
}

steps = st.tuples(st.sampled_from([*VIEWS, *WRITES]), st.integers(0, 4), st.integers(0, 9))
programs = st.lists(steps, min_size=4, max_size=12)


def run(lib, program, order):
    random = np.random.default_rng(0)

    def noise(shape):
        return lib.tensor(np.asarray(random.uniform(-1, 1, shape), np.float32))

    leaves = [noise((3, 4)).requires_grad_() for _ in range(2)]
    live = [noise((3, 4)), leaves[0].t().clone(), leaves[1] * 1]  # the first has no history until it is written
    for name, target, operand in program:
        x, other = live[-1 - target % len(live)], live[operand % len(live)]
        if name in VIEWS:
            live.append(VIEWS[name](x))
        else:
            WRITES[name](x, other)
        if lib is torch:  # it takes a view for a leaf until asked, if the base gained its history later
            [each.grad_fn for each in live]
    results = live
    for _ in range(order):
        loss = sum((each * each * noise(tuple(each.shape))).sum() for each in (*results, *leaves))
        results = lib.autograd.grad(loss, leaves, create_graph=True)
    return [each.detach().numpy() for each in (*live, *results)]


def check(program, order):
    for got, want in zip(run(gradpy, program, order), run(torch, program, order), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5 * np.abs(want).max(initial=1))


@settings(max_examples=300)
@given(programs, st.sampled_from([1, 2]))
def test_programs_on_cpu(program, order):
    with gradpy.device("cpu"):
        check(program, order)


@given(programs)
def test_programs_on_gpu(program):
    check(program, order=1)


def test_a_write_to_one_of_several_views_is_differentiated(device):
    x = gradpy.tensor([1.0, 2.0], requires_grad=True)
    y = x * 1
    first, second = y.unbind()
    first.mul_(3)
    (y * y + second).sum().backward()
    assert x.grad.tolist() == [18, 6]


def test_an_operand_that_overlaps_the_target_is_read_first(device):
    x = gradpy.arange(5.0)
    x[1:] += x[:-1]
    square = gradpy.arange(4.0).view(2, 2)
    square.copy_(square.t())
    assert (x.tolist(), square.tolist()) == ([0, 1, 3, 5, 7], [[0, 2], [1, 3]])


def test_multiplying_a_tensor_by_itself_in_place(device):
    x = gradpy.tensor([3.0], requires_grad=True)
    y = x * 1
    y.mul_(y).backward()
    assert x.grad.tolist() == [6]


def test_a_logical_op_in_place_ends_the_gradient(device):
    x = gradpy.tensor([3.0], requires_grad=True)
    (x * 1).logical_not_().backward()
    assert x.grad.tolist() == [0]


def test_writes_that_cannot_be_right_are_refused(device):
    y = gradpy.ones(2, requires_grad=True) * 1
    with pytest.raises(RuntimeError, match="single memory location"):
        y.expand(2, 2).add_(1)
    with gradpy.no_grad():
        view = y[:1]
    for operand in y[1], 2:
        with pytest.raises(RuntimeError, match="under no_grad"):
            view.mul_(operand)
    assert y.tolist() == [1, 1]
