"""Replays from prepared launches: what they skip, and the memory that they share with everything else."""

import copy
import threading
import weakref

import numpy as np
import pytest

import gradpy
import gradpy.nn.functional as F
from gradpy import accelerator, nn


def training(compile, width=16):
    model = nn.Sequential(nn.Linear(8, width), nn.Dropout(0.2), nn.Tanh(), nn.Linear(width, 3))
    optimizer = gradpy.optim.Adam(model.parameters())

    @compile
    def step(x, y):
        optimizer.zero_grad()
        (loss := F.cross_entropy(model(x.to("gpu")), y.to("gpu"))).backward()
        optimizer.step()
        return loss

    return model, optimizer, step


def batch(seed=0, **options):
    rng = np.random.default_rng(seed)
    return gradpy.tensor(rng.random((4, 8), np.float32), **options), gradpy.tensor(rng.integers(3, size=4), **options)


def test_a_steady_replay_calls_no_launcher_and_prepares_nothing(gpu, limited, monkeypatch):
    with limited(texture_bytes=0):
        step = training(gradpy.compile)[2]
        for _ in range(6):
            step(*batch()).item()
        for name in "launch", "prepared":
            monkeypatch.setattr(type(gpu), name, None)
        submits = gpu.stream.batch
        assert step(*batch()).item() > 0
    assert gpu.stream.batch - submits <= 2  # the second reads the loss


@pytest.mark.parametrize("keep", [lambda x: x, lambda x: x.detach(), lambda x: x[0], copy.deepcopy, lambda x: x.data])
def test_a_gradient_that_is_kept_in_any_way_is_not_overwritten(same_as_eager, keep):
    def script(compile):
        model, _, step = training(compile)
        for turn in range(9):
            step(*batch(turn))
            if turn % 3 == 2:
                yield keep(model[0].weight.grad)

    assert same_as_eager(script)


def test_an_old_gradient_dies_and_loses_its_attributes():
    model, _, step = training(gradpy.compile)
    for _ in range(5):
        step(*batch())
    old = weakref.ref(model[0].weight.grad)
    step(*batch())
    model[0].weight.grad.note = 1
    step(*batch())
    assert old() is None and not vars(model[0].weight.grad)


def test_scratch_memory_serves_others_between_replays(same_as_eager):
    def script(compile):
        model, _, step = training(compile)
        for turn in range(10):
            yield step(*batch(turn)), [gradpy.tensor([float(turn)] * size) for size in (1, 60, 100)]
            if turn == 6:
                accelerator.empty_cache()
        yield model.state_dict()

    assert same_as_eager(script) == 8


def test_a_plan_holds_no_memory_of_its_own():
    function, x = gradpy.compile(lambda x: x.softmax(0).cumsum(1).sum()), gradpy.randn(512, 512)
    accelerator.empty_cache()
    before = accelerator.memory_allocated(), accelerator.memory_reserved()
    for _ in range(3):
        function(x)
    accelerator.empty_cache()
    assert (accelerator.memory_allocated(), accelerator.memory_reserved()) == before


def test_without_room_for_all_its_scratch_at_once_a_replay_still_runs(gpu, monkeypatch):
    def function(x):
        for size in 300, 400, 500, 600:
            x = x[:1].expand(size, -1).cumsum(0).sum(0, keepdim=True) / size**2
        return x

    x, compiled = gradpy.randn(1, 256), gradpy.compile(function)
    want = function(x).tolist()
    accelerator.empty_cache()
    monkeypatch.setattr(gpu.allocator, "limit", gpu.allocator.reserved + 1500 * 1024)
    assert [compiled(x).tolist() for _ in range(3)] == [want] * 3 and compiled._plans[0].replays == 2


@pytest.mark.parametrize("source", ["slices", "cpu"])
def test_batches_that_move_or_come_from_cpu(same_as_eager, source):
    def script(compile):
        (model, _, step), data, labels = training(compile), gradpy.randn(40, 8), gradpy.randint(3, (40,))
        for at in range(0, 35, 5):
            yield step(*batch(at, device="cpu") if source == "cpu" else (data[at : at + 4], labels[at : at + 4]))
        yield model.state_dict()

    assert same_as_eager(script) == 5


def test_step_counts_that_part(same_as_eager):
    def script(compile):
        model, optimizer, step = training(compile)
        for turn in range(7):
            step(*batch(turn))
            if turn == 4:
                optimizer.state[model[0].bias]["step"] += 10
        return model.state_dict(), optimizer.state_dict()

    assert same_as_eager(script) == 5


def test_parameters_that_do_not_fit_among_the_immediates(same_as_eager, limited):
    def script(compile):
        model, _, step = training(compile)
        return [step(*batch(turn)) for turn in range(5)], model.state_dict()

    with limited(immediate_bytes=32):
        assert same_as_eager(script) == 3


def test_threads_that_take_from_the_pool_meanwhile():
    function, x = gradpy.compile(lambda x: x.cumsum(0).softmax(0).cumsum(0)), gradpy.randn(32)
    want, wrong = function(x).tolist(), []

    def replay():
        wrong.extend(turn for turn in range(150) if function(x).tolist() != want)

    def upload():
        wrong.extend(turn for turn in range(150) if (gradpy.tensor([turn] * 8) + 1).tolist() != [turn + 1] * 8)

    threads = [threading.Thread(target=each) for each in (replay, upload, upload)]
    for action in "start", "join":
        for each in threads:
            getattr(each, action)()
    assert not wrong
