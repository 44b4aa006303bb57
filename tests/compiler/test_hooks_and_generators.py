"""State that a function reaches without naming it."""

import pytest

import gradpy
from gradpy import nn
from gradpy.optim.optimizer import register_optimizer_step_post_hook
from gradpy.utils.checkpoint import checkpoint

hooks = nn.modules.module


class Plain(gradpy.optim.Optimizer):
    @gradpy.no_grad()
    def step(self):
        for each in self.param_groups[0]["params"]:
            each -= 0.1 * each.grad


def training(compile, make=lambda params: gradpy.optim.SGD(params, 0.1, momentum=0.5), call=lambda f, x: f(x)):
    model, x = nn.Sequential(nn.Linear(2, 2), nn.Dropout(), nn.Tanh()), gradpy.randn(3, 2)
    optimizer = make(model.parameters())

    @compile
    def step():
        optimizer.zero_grad()
        call(model, x * x.new_ones((), requires_grad=True)).sum().backward()
        optimizer.step()

    def steps():
        for _ in range(4):
            step()
        return model[0].weight.detach().clone()

    return model, optimizer, steps


@pytest.mark.parametrize(
    ("register", "hook"),
    [
        (hooks.register_module_forward_pre_hook, lambda scale: lambda _, args: args[0] * scale[0]),
        (hooks.register_module_forward_hook, lambda scale: lambda _, args, output: output * scale[0]),
        (hooks.register_module_full_backward_pre_hook, lambda scale: lambda _, grads: (grads[0] * scale[0],)),
        (hooks.register_module_full_backward_hook, lambda scale: lambda _, grads, __: (grads[0] * scale[0],)),
    ],
)
def test_global_module_hooks(same_as_eager, register, hook):
    def script(compile):
        steps, scale = training(compile)[2], [0.5]
        yield steps()
        with register(hook(scale)):
            yield steps()
            scale[0] = 0.25
            yield steps()
        yield steps()

    assert same_as_eager(script) >= 10


def test_a_hook_written_straight_into_a_table(same_as_eager):
    def script(compile):
        model, _, steps = training(compile)
        yield steps()
        model._forward_hooks[0] = lambda _, args, output: output * 2
        yield steps()
        model._forward_hooks = {}
        yield steps()

    assert same_as_eager(script) >= 7


@pytest.mark.parametrize("make", [gradpy.optim.Adam, lambda params: Plain(params, {})])
@pytest.mark.parametrize("where", ["pre", "post", "global"])
def test_step_hooks(same_as_eager, make, where):
    def script(compile):
        (_, optimizer, steps), scale = training(compile, make), [0.5]
        registers = {"pre": optimizer.register_step_pre_hook, "post": optimizer.register_step_post_hook}

        def shrink(optimizer, args, kwargs):
            optimizer.param_groups[0]["params"][0].data.mul_(scale[0])

        yield steps()
        with registers.get(where, register_optimizer_step_post_hook)(shrink):
            yield steps()
            scale[0] = 0.25
            yield steps()
        yield steps()

    assert same_as_eager(script) >= 10


def test_a_model_that_moves(same_as_eager):
    def script(compile):
        model, _, steps = training(compile, gradpy.optim.Adam)
        for device in "gpu", "cpu", "gpu":
            model.to(device)
            yield steps()

    assert same_as_eager(script) >= 5


def test_a_checkpoint_that_stops_early(same_as_eager):
    def script(compile):
        steps = training(compile, call=lambda model, x: checkpoint(model, x, use_reentrant=False))[2]
        yield steps(), gradpy.rand(2)

    assert same_as_eager(script) >= 2


def test_each_device_draws_from_its_own_generator(same_as_eager):
    def script(compile):
        @compile
        def draw():
            with gradpy.random.fork_rng():
                gradpy.manual_seed(3)
                fixed = gradpy.rand(2)
            first = gradpy.rand(2)
            gradpy.cuda.manual_seed(5)
            return fixed, first, gradpy.rand(2, device="cpu"), gradpy.rand(2, generator=gradpy.Generator())

        for _ in range(4):
            yield draw(), gradpy.rand(1), gradpy.rand(1, device="cpu")

    assert same_as_eager(script) >= 2
