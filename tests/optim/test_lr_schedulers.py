import pytest
import torch

import gradpy
from gradpy.optim.lr_scheduler import LRScheduler, StepLR

pytestmark = pytest.mark.filterwarnings("ignore:Detected call of", "ignore:The epoch parameter")


def make_optimizer(lib, **extra):
    return lib.optim.SGD([{"params": [lib.ones(1)], "lr": lr, **extra} for lr in (0.1, 3.0)])


def exponential(module, optimizer, **options):
    return [module.ExponentialLR(optimizer, 0.8, **options)]


def stepped(module, optimizer, **options):
    return [module.StepLR(optimizer, 3, **options)]


def chained(module, optimizer, **options):
    return exponential(module, optimizer, **options) + stepped(module, optimizer, **options)


def custom(module, optimizer, **options):
    class Inverse(module.LRScheduler):
        def get_lr(self):
            return [lr / (1 + self.last_epoch) for lr in self.base_lrs]

    return [Inverse(optimizer, **options)]


every_schedule = pytest.mark.parametrize("schedule", [exponential, stepped, chained, custom])


def run(optimizer, schedulers, epochs):
    seen = []
    for epoch in epochs:
        seen.append([group["lr"] for group in optimizer.param_groups])
        for scheduler in schedulers:
            seen.append((scheduler.last_epoch, scheduler.get_last_lr()))
            scheduler.step(epoch)
    return seen


@every_schedule
@pytest.mark.parametrize("last_epoch", [-1, 0, 2])
def test_rates_equal_pytorchs(schedule, last_epoch):
    results = []
    for lib in gradpy, torch:
        optimizer = make_optimizer(lib, **{"initial_lr": 5.0} if last_epoch >= 0 else {})
        schedulers = schedule(lib.optim.lr_scheduler, optimizer, last_epoch=last_epoch)
        results.append(run(optimizer, schedulers, [None] * 8 + [4, None, None, None]))
    assert results[0] == results[1]


@every_schedule
@pytest.mark.parametrize("source", [gradpy, torch])
def test_resumes_from_state_dicts(schedule, source):
    first, second = make_optimizer(source), make_optimizer(gradpy)
    old, new = schedule(source.optim.lr_scheduler, first), schedule(gradpy.optim.lr_scheduler, second)
    run(first, old, [None] * 4)
    for target, saved in zip([second, *new], [first, *old]):
        target.load_state_dict(saved.state_dict())
    assert run(second, new, [None] * 6) == run(first, old, [None] * 6)


def test_bad_arguments():
    with pytest.raises(TypeError, match="not an Optimizer"):
        StepLR([], 1)
    with pytest.raises(KeyError, match="initial_lr"):
        StepLR(make_optimizer(gradpy), 1, last_epoch=3)
    with pytest.raises(NotImplementedError, match="get_lr"):
        LRScheduler(make_optimizer(gradpy))
