import pytest

import gradpy
from gradpy import nn
from gradpy.utils.checkpoint import checkpoint, checkpoint_sequential


@pytest.mark.parametrize(
    "run",
    [
        lambda model, x: checkpoint(model, x, use_reentrant=False),
        lambda model, x: checkpoint(lambda *, given: {"y": [checkpoint(model, given)]}, given=x)["y"][0],
        lambda model, x: checkpoint_sequential(model, 2, x),
    ],
)
def test_gradients_and_random_numbers_are_unchanged(run):
    def outcome(run):
        gradpy.manual_seed(0)
        model = nn.Sequential(nn.Linear(3, 8), nn.Dropout(), nn.Tanh(), nn.Linear(8, 3), nn.Sigmoid())
        loss = (run(model, gradpy.randn(4, 3)) * gradpy.randn(4, 3)).sum()
        (first,) = gradpy.autograd.grad(loss, model[0].weight, create_graph=True)
        (loss + first.square().sum()).backward()
        return [first, gradpy.rand(1), *(each.grad for each in model.parameters())]

    with gradpy.device("cpu"):
        for ours, expected in zip(outcome(run), outcome(lambda model, x: model(x)), strict=True):
            gradpy.testing.assert_close(ours, expected)


def test_only_the_input_is_kept(gpu):
    x = gradpy.zeros(1024, requires_grad=True)
    before = gpu.allocator.allocated
    y = checkpoint(lambda x: x.tanh().tanh().tanh().tanh(), x)
    assert gpu.allocator.allocated - before <= y.nbytes
    y.sum().backward()
    assert x.grad.tolist() == [1] * 1024
    with pytest.raises(RuntimeError, match="second time"):
        y.sum().backward()


def test_a_call_that_cannot_be_repeated_raises():
    x, steps = gradpy.ones((), device="cpu", requires_grad=True) * 1, [gradpy.sin, gradpy.cos]
    with pytest.raises(RuntimeError, match="other ops"):
        checkpoint(lambda x: steps.pop()(x), x).backward()
    y = checkpoint(gradpy.sin, x)
    x += 1
    with pytest.raises(RuntimeError, match="inplace"):
        y.backward()
