"""Small independent steps that a plan launches together. Only plans for hardware do that for sums and products."""

import pytest

import gradpy
import gradpy.nn.functional as F
from gradpy import accelerator, nn

HARDWARE = {"software": False, "subgroup": 1, "texture_bytes": 0}
ADAPTERS = {"hardware": {}, "few bindings": {"bindings": 8}, "split dispatches": {"groups": 2}}

# A function of two arrays, and their shapes.
CALLS = {
    "sum": (lambda a, b: a.sum(0), (37, 12), ()),
    "row maximum": (lambda a, b: a.amax(1), (9, 100), ()),
    "product": (lambda a, b: a @ b.T, (45, 7), (70, 7)),
    "product with a bias": (lambda a, b: F.linear(a, b, b[0]), (5, 8), (8, 8)),
    "batched product": (lambda a, b: a @ b, (3, 5, 4), (3, 4, 6)),
    "convolution": (lambda a, b: F.conv2d(a, b, padding=1), (2, 3, 7, 6), (4, 3, 3, 3)),
    "depthwise convolution": (lambda a, b: F.conv2d(a, b, groups=3), (2, 3, 7, 6), (3, 1, 3, 3)),
}
WITH_SCRATCH = {
    "sum in two passes": (lambda a, b: a.sum(0), (1000, 3), ()),
    "product with a split sum": (lambda a, b: a.T @ b, (2000, 8), (2000, 7)),
}


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize("name", CALLS | WITH_SCRATCH)
def test_each_call_keeps_its_own_bits(same_as_eager, limited, adapter, name):
    call, *shapes = (CALLS | WITH_SCRATCH)[name]

    def script(compile):
        each_pair = compile(lambda *arrays: list(map(call, arrays[::2], arrays[1::2])))
        for _ in range(2):
            yield each_pair(*(gradpy.randn(shape) for _ in range(3) for shape in shapes))

    with limited(**HARDWARE, **ADAPTERS[adapter]):
        assert same_as_eager(script)


@pytest.mark.usefixtures("many_bindings")
@pytest.mark.parametrize("name", CALLS)
def test_five_calls_take_the_launches_of_one(limited, launches, name):
    call, *shapes = CALLS[name]
    arrays = [gradpy.randn(shape) for _ in range(5) for shape in shapes]
    each_pair = gradpy.compile(lambda *arrays: list(map(call, arrays[::2], arrays[1::2])))
    with limited(**HARDWARE):
        assert launches(each_pair, *arrays) == launches(call, *arrays[:2])


@pytest.mark.parametrize("name", WITH_SCRATCH)
def test_calls_take_turns_with_their_scratch_memory(limited, name):
    call, *shapes = WITH_SCRATCH[name]
    arrays = [gradpy.randn(shape) for _ in range(12) for shape in shapes]

    def peak(compile):
        each_pair = compile(lambda *arrays: list(map(call, arrays[::2], arrays[1::2])))
        each_pair(*arrays)
        accelerator.reset_peak_memory_stats()
        each_pair(*arrays)
        return accelerator.max_memory_allocated() - accelerator.memory_allocated()

    with limited(**HARDWARE):
        assert peak(gradpy.compile) <= peak(lambda function: function)


def test_operands_that_are_shared_depend_on_each_other_or_move(same_as_eager, limited):
    def script(compile):
        data, weight = gradpy.randn(200), gradpy.randn(6, 6)
        products = compile(lambda a, b: (a @ weight, b @ weight, weight @ weight, a @ b @ weight @ weight, b @ a))
        for start in 0, 0, 1, 36, 0:
            yield products(data[start : start + 36].view(6, 6), gradpy.randn(6, 6))

    with limited(**HARDWARE):
        assert same_as_eager(script)


@pytest.mark.usefixtures("many_bindings")
def test_weight_gradients_wait_for_others_within_eagers_memory(limited):
    def peak(compile):
        model = nn.Sequential(*(each for _ in range(12) for each in (nn.Linear(32, 32), nn.Tanh())))
        optimizer, x = gradpy.optim.Adam(model.parameters()), gradpy.randn(64, 32)

        @compile
        def step():
            optimizer.zero_grad()
            model(x).sum().backward()
            optimizer.step()

        for _ in range(3):
            step()
        accelerator.reset_peak_memory_stats()
        step()
        assert not hasattr(step, "explain") or "matmul for" in step.explain()
        return accelerator.max_memory_allocated() - before

    before = accelerator.memory_allocated()
    with limited(**HARDWARE):
        assert peak(gradpy.compile) <= 1.1 * peak(lambda step: step)


@pytest.mark.usefixtures("many_bindings")
def test_small_sums_and_running_statistics_share_launches(same_as_eager, limited):
    def script(compile):
        model = nn.Sequential(*(each for _ in range(4) for each in (nn.Linear(8, 8), nn.BatchNorm1d(8))))

        @compile
        def step(x):
            model.zero_grad()
            model(x).sin().sum().backward()

        for _ in range(4):
            step(gradpy.randn(5, 8))
        if hasattr(step, "explain"):
            assert all(f"{name} for" in step.explain() for name in ("sum", "add", "running_statistics"))
        return model.state_dict(), [each.grad for each in model.parameters()]

    with limited(**HARDWARE):
        assert same_as_eager(script)
