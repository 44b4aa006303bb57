"""A compiled function's peak of memory stays within a tenth of eager's."""

import copy
import gc
import math
import random

import pytest

import gradpy
from gradpy import accelerator, nn


def assert_near_eager(function, make_other=lambda: None):
    def peak(run):
        gc.collect()
        before = accelerator.memory_allocated()
        args = gradpy.randn(512, 16), gradpy.randn(16, 16), make_other()
        run(*args)
        accelerator.reset_peak_memory_stats()
        run(*args)
        return accelerator.max_memory_allocated() - before

    assert peak(compiled := gradpy.compile(function)) <= 1.1 * peak(function)
    assert "replays: 1" in compiled.explain()


@pytest.mark.parametrize("total", [sum, math.prod])
def test_a_running_total_does_not_wait_for_all_its_terms(total):
    assert_near_eager(lambda x, w, _: total(x @ (w + i) for i in range(12)))


@pytest.mark.parametrize(
    "make_other",
    [
        lambda: gradpy.ones(16).expand(10**6, 16),
        lambda: gradpy.ones(20_000).unfold(0, 512, 1),
        lambda: gradpy.ones(10**5, 16, device="cpu"),
    ],
    ids=["expanded", "unfolded", "cpu"],
)
def test_an_input_counts_only_as_the_gpu_memory_that_it_takes(make_other):
    assert_near_eager(lambda x, w, other: (sum(x @ (w + i) for i in range(12)), other[0] * 2), make_other)


STATEMENTS = [
    lambda a, b, w: a @ w,
    lambda a, b, w: a * b,
    lambda a, b, w: a + b * a.tanh(),
    lambda a, b, w: gradpy.where(a > 0, b, -a),
    lambda a, b, w: a * (a * b).sum(0),
]


@pytest.mark.parametrize("seed", range(90, 95))  # unchecked, 92 fuses too much
def test_a_fused_kernel_does_not_need_too_many_tensors_at_once(seed):
    choose = random.Random(seed).randrange
    program = [(choose(len(STATEMENTS)), choose(4), choose(4), choose(4)) for _ in range(14)]

    def function(x, w, _):
        values = [x] * 4
        for statement, result, a, b in program:
            values[result] = STATEMENTS[statement](values[a], values[b], w)
        return [each.sum(0) for each in values]

    assert_near_eager(function)


def test_large_constants_are_not_all_held():
    def function(x, w, _):
        return sum((gradpy.ones_like(x) * gradpy.tensor([[float(i)] * 16] * 512)).mean() for i in range(8))

    assert_near_eager(function)
    compiled, x = gradpy.compile(function), gradpy.ones(512, 16)
    assert [compiled(x, x, x).item() for _ in range(3)] == [28] * 3


def test_a_constant_that_is_alive_at_the_peak_anyway_is_uploaded_once():
    function = gradpy.compile(lambda x: x * gradpy.tensor([[2.0] * 16] * 512))
    assert function(gradpy.ones(512, 16)).eq(2).all()
    assert "constant [512, 16]" in function.explain() and "upload" not in function.explain()


def test_an_optimizers_first_state_is_freed_once_it_is_replaced():
    model, x = nn.Linear(64, 64), gradpy.randn(4, 64)
    optimizer = gradpy.optim.Adam(model.parameters())

    @gradpy.compile
    def step():
        optimizer.zero_grad()
        model(x).sum().backward()
        optimizer.step()

    def used_after_steps():
        for _ in range(3):
            step()
        gc.collect()
        return accelerator.memory_allocated()

    before = used_after_steps()
    optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    assert used_after_steps() == before


class Decoder(nn.Module):
    """Its weights and its memory each get a gradient from every step."""

    def __init__(self, width):
        super().__init__()
        self.encoder, self.cell = nn.Linear(width, width), nn.GRUCell(width, width)

    def forward(self, x):
        memory = self.encoder(x)
        hidden = memory[:, -1]
        for _ in range(6):
            hidden = self.cell(((memory @ hidden[:, :, None]).softmax(1) * memory).sum(1), hidden)
        return hidden


@pytest.mark.parametrize(("rows", "width"), [(16, 16), (64, 32)])
def test_a_replayed_backward_does_not_pile_up_the_terms_of_a_gradient(rows, width):
    def peak(compile):
        gc.collect()
        before = accelerator.memory_allocated()
        model, x = compile(Decoder(width)), gradpy.randn(rows, 7, width)
        accelerator.reset_peak_memory_stats()
        for _ in range(3):
            model.zero_grad()
            model(x).square().sum().backward()
        return accelerator.max_memory_allocated() - before

    assert peak(gradpy.compile) <= 1.1 * peak(lambda model: model)
