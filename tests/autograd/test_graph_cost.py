"""The graph holds memory no longer than it must, and launches no kernel that nobody needs."""

import gc

import pytest

import gradpy
from gradpy.autograd import Function, grad


class Exp(Function):
    @staticmethod
    def forward(ctx, x):
        y = x.exp()
        ctx.save_for_backward(x, y)
        return y

    @staticmethod
    def backward(ctx, g):
        return g * ctx.saved_tensors[1]


def written_through_a_view(x):
    y = x * 1
    y[1:].mul_(x[1:]).relu_()
    return y


def retained(x):
    y = x.exp()
    y.retain_grad()
    y.register_hook(lambda g: g * 2)
    return y


GRAPHS = {
    "saved result": lambda x: x.exp().softmax(0),
    "several results": lambda x: gradpy.stack(x.exp().chunk(2)).max(0).values,
    "index": lambda x: x[x.argsort()],
    "view": written_through_a_view,
    "function": Exp.apply,
    "hooks": retained,
    "second order": lambda x: grad(Exp.apply(x).tanh().sum(), x, create_graph=True)[0],
}


@pytest.fixture
def allocated(gpu):
    def measure():
        gradpy.accelerator.synchronize()
        return gpu.allocator.allocated

    gc.collect()
    gc.disable()
    yield measure
    gc.enable()


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("graph", GRAPHS)
def test_memory_returns_without_the_cycle_collector(allocated, graph, backward):
    def step():
        x = gradpy.ones(256, requires_grad=True)
        loss = GRAPHS[graph](x).sum()
        if backward:
            loss.backward()

    before = allocated()
    step()
    assert allocated() == before


def test_backward_frees_saved_tensors_while_the_loss_lives(allocated):
    x = gradpy.ones(4096, requires_grad=True)
    before = allocated()
    loss = x.exp().tanh().sigmoid().sum()
    assert allocated() - before >= 3 * 4096 * 4
    loss.backward()
    x.grad = None
    assert allocated() - before < 4096


def test_a_value_that_no_gradient_needs_is_not_saved(allocated):
    x = gradpy.ones(4096, requires_grad=True)
    before = allocated()
    loss = ((x + 1) * 2).sum()
    assert loss.requires_grad and allocated() - before < 4096


@pytest.mark.parametrize("op", [gradpy.mul, gradpy.matmul])
def test_only_the_wanted_gradients_are_launched(gpu, op):
    a, b = (gradpy.ones(4, 4, requires_grad=True) for _ in range(2))
    upstream = gradpy.ones(4, 4)

    def launches(result, inputs):
        before = gpu.stream.launches
        grad(result, inputs, upstream)
        return gpu.stream.launches - before

    assert launches(op(a, b), [a, b]) == 2
    assert launches(op(a, b.exp().sin()), [a]) == 1
    before = gpu.stream.launches
    op(a, b.detach()).backward(upstream)
    assert gpu.stream.launches - before == 2  # one each way: the gradient becomes `.grad` without a copy
