"""Each test that takes `lib` also passes on PyTorch."""

import contextlib
import dataclasses
import importlib
import types

import pytest
import torch

import gradpy
from gradpy.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("on_cpu")


@pytest.fixture(params=[gradpy, torch], ids=["gradpy", "torch"])
def lib(request):
    module = importlib.import_module(f"{request.param.__name__}.utils.checkpoint")
    return types.SimpleNamespace(**vars(module), x=request.param.ones(3, requires_grad=True), root=request.param)


def changing(*functions):
    calls = iter(functions)
    return lambda x: next(calls)(x)


@pytest.mark.parametrize(
    ("options", "override", "ends"),
    [
        ({"use_reentrant": False}, None, 1),
        ({"use_reentrant": False, "early_stop": False}, None, 2),
        ({"use_reentrant": False}, False, 2),
        ({"use_reentrant": False, "early_stop": False}, True, 1),
        ({"use_reentrant": True}, None, 2),
    ],
)
def test_early_stop(lib, options, override, ends):
    seen = []

    def function(x):
        seen.append("start")
        y = x.sin().exp() + 1
        seen.append("end")
        return y

    with contextlib.nullcontext() if override is None else lib.set_checkpoint_early_stop(override):
        y = lib.checkpoint(function, lib.x, **options)
    y.sum().backward()
    assert (seen.count("start"), seen.count("end")) == (2, ends)
    assert lib.x.grad.allclose(lib.x.sin().exp() * lib.x.cos())


def test_a_function_that_saves_nothing_runs_once(lib):
    lib.checkpoint(changing(lambda x: x + 1), lib.x, use_reentrant=False).sum().backward()


def test_context_fn(lib):
    seen = []

    @contextlib.contextmanager
    def noting(name):
        seen.append(name)
        try:
            yield
        finally:
            seen.append("left")

    def function(x, scale):
        seen.append("call")
        return (x * scale).sin()

    y = lib.checkpoint(function, lib.x, scale=2, use_reentrant=False, context_fn=lambda: (noting(1), noting(2)))
    y.sum().backward()
    assert seen == [1, "call", "left", 2, "call", "left"]


@pytest.mark.parametrize("early_stop", [False, True])
def test_determinism_check(lib, early_stop):
    def run(again, **options):
        function = changing(lambda x: x.sin(), again)
        lib.checkpoint(function, lib.x, use_reentrant=False, early_stop=early_stop, **options).sum().backward()

    for again in lambda x: x.double().sin(), lambda x: x[:1].sin():
        with pytest.raises(lib.CheckpointError, match="different metadata"):
            run(again)
        run(again, determinism_check="none")
    with pytest.raises(lib.CheckpointError):
        run(lambda x: x + 1, determinism_check="none")


def test_debug_lists_the_ops_with_their_lines():
    x = gradpy.ones(3, requires_grad=True)
    y = checkpoint(changing(lambda x: x.exp().sin(), lambda x: x.exp().cos()), x, use_reentrant=False, debug=True)
    with pytest.raises(RuntimeError, match=r"exp, which saved float32 \[3\] on cpu, at .*test_recomputation_options"):
        y.sum().backward()


@pytest.mark.parametrize(
    "options",
    [
        {"use_reentrant": True, "debug": True},
        {"use_reentrant": True, "context_fn": tuple},
        {"use_reentrant": False, "determinism_check": "all"},
        {"use_reentrant": False, "debug": True, "context_fn": tuple},
    ],
)
def test_bad_options(lib, options):
    with pytest.raises(ValueError):
        lib.checkpoint(abs, lib.x, **options)
    with pytest.raises(ValueError):
        lib.checkpoint_sequential([abs, abs], 2, lib.x, **options)


@pytest.mark.parametrize("preserve", [False, True])
@pytest.mark.parametrize("place", ["cpu", "gpu"])
def test_preserve_rng_state(preserve, place):
    x = gradpy.ones(8, device=place, requires_grad=True)
    y = checkpoint(lambda x: x * gradpy.rand_like(x), x, use_reentrant=False, preserve_rng_state=preserve)
    y.sum().backward()
    assert x.grad.equal(y) == preserve


def test_nested_checkpoints_with_gradients_taken_inside(lib):
    def outer(x, wrap):
        y = wrap(lambda x: x.sin() * x, x.exp())
        (slope,) = lib.root.autograd.grad(y.sum(), x, create_graph=True)
        return wrap(lambda x: x.tanh() + 1, y * slope)

    def wrap(function, *args):
        return lib.checkpoint(function, *args, use_reentrant=False)

    (expected,) = lib.root.autograd.grad(outer(lib.x, lambda function, x: function(x)).sum(), lib.x)
    loss = wrap(outer, lib.x, wrap).sum()
    for _ in range(2):
        assert lib.root.autograd.grad(loss, lib.x, retain_graph=True)[0].allclose(expected)


def test_work_that_the_result_does_not_use_may_differ():
    @dataclasses.dataclass
    class Output:
        y: gradpy.Tensor

    x = gradpy.ones(3, requires_grad=True)
    function = changing(lambda x: (x.exp(), Output(x.sin()))[1], lambda x: Output(x.sin()))
    checkpoint(function, x, use_reentrant=False).y.sum().backward()
    assert x.grad.equal(x.cos())
