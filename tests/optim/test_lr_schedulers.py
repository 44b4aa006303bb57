import copy
import functools
import io
import math

import pytest
import torch

import gradpy
from gradpy.optim import lr_scheduler

pytestmark = pytest.mark.filterwarnings("ignore:Detected call of", "ignore:The epoch parameter")


class Decay:
    def __init__(self, rate):
        self.rate = rate

    def __call__(self, epoch):
        return self.rate**epoch


def custom(m, optimizer, **options):
    class Inverse(m._LRScheduler):
        def get_lr(self):
            assert self._get_lr_called_within_step
            return [lr / (self._step_count + self.last_epoch) for lr in self.base_lrs]

    return Inverse(optimizer, **options)


def subclassed(m, optimizer, **options):
    class Warm(m.MultiStepLR):
        def get_lr(self):
            return [lr / 2 for lr in self.base_lrs] if self.last_epoch < 2 else super().get_lr()

    return Warm(optimizer, [4], **options)


def named(name, *args, **given):
    return lambda m, optimizer, **options: getattr(m, name)(optimizer, *args, **given, **options)


SINGLE = {
    "exponential": named("ExponentialLR", 0.8),
    "step": named("StepLR", 3),
    "multi_step": named("MultiStepLR", [7, 0, 3, 3], 0.5),
    "constant": named("ConstantLR", 0.25, 3),
    "linear": named("LinearLR"),
    "linear_to_zero": named("LinearLR", 1.0, 0.0, 6),
    "polynomial": named("PolynomialLR", 7, 0.9),
    "lambda": named("LambdaLR", [lambda epoch: 1 / (1 + epoch), Decay(0.7)]),
    "lambda_partial": named("LambdaLR", functools.partial(math.pow, 0.9)),
    "multiplicative": named("MultiplicativeLR", Decay(0.9)),
    "cosine": named("CosineAnnealingLR", 5, 0.01),
    "restarts": named("CosineAnnealingWarmRestarts", 3),
    "slower_restarts": named("CosineAnnealingWarmRestarts", 2, 2, 0.01),
    "one_cycle": named("OneCycleLR", [1.0, 2.0], 25),
    "three_phases": named("OneCycleLR", 1.0, None, 5, 5, 0.25, "linear", True, [0.5, 0.6], three_phase=True),
    "cyclic": named("CyclicLR", 0.1, [1.0, 2.0], 2, 3),
    "halving": named("CyclicLR", [0.1, 0.2], 1.0, 2, mode="triangular2", cycle_momentum=False),
    "exp_range": named("CyclicLR", 0.1, 1.0, 3, mode="exp_range", gamma=0.9),
    "scale_fn": named("CyclicLR", 0.1, 1.0, 3, scale_fn=Decay(0.5)),
    "custom": custom,
    "subclassed": subclassed,
}


def sequential(*names):
    def make(m, optimizer):
        return m.SequentialLR(optimizer, [ALL[name](m, optimizer) for name in names], [3, 8][: len(names) - 1])

    return make


def chained(*names):
    return lambda m, optimizer: m.ChainedScheduler([ALL[name](m, optimizer) for name in names])


ALL = SINGLE | {
    "warm_cosine": sequential("linear", "cosine"),
    "three_in_turn": sequential("constant", "exponential", "slower_restarts"),
    "lambda_first": sequential("lambda", "multi_step", "polynomial"),
    "restarts_first": sequential("restarts", "step", "lambda"),
    "chained": chained("linear", "exponential", "cosine", "step"),
}


def make_optimizer(lib, name="SGD"):
    return getattr(lib.optim, name)([{"params": [lib.ones(1)], "lr": lr} for lr in (0.1, 3.0)])


def start(lib, schedule, optimizer="SGD"):
    return ALL[schedule](lib.optim.lr_scheduler, make_optimizer(lib, optimizer))


def run(scheduler, steps):
    """Everything that a schedule sets, before each step. `steps` holds their arguments."""
    seen = []
    for args in steps:
        for group in scheduler.optimizer.param_groups:
            seen += [group["lr"], group.get("momentum", 0), *group.get("betas", [])]
        seen += [getattr(scheduler, "last_epoch", 0), *scheduler.get_last_lr()]
        scheduler.step(*args)
    return seen


def close(values):
    return pytest.approx(values, rel=1e-12, abs=1e-15)


@pytest.mark.parametrize("optimizer", ["SGD", "Adam"])
@pytest.mark.parametrize("schedule", ALL)
def test_rates_and_state_keys_are_pytorchs(schedule, optimizer):
    ours, theirs = (start(lib, schedule, optimizer) for lib in (gradpy, torch))
    assert run(ours, [()] * 25) == close(run(theirs, [()] * 25))
    assert ours.state_dict().keys() >= theirs.state_dict().keys()
    assert ours.optimizer.param_groups[0].keys() == theirs.optimizer.param_groups[0].keys()


@pytest.mark.parametrize("last_epoch", [-1, 0, 2, 4])
@pytest.mark.parametrize("schedule", SINGLE)
def test_last_epoch_and_jumps(schedule, last_epoch):
    results = []
    for lib in gradpy, torch:
        optimizer = start(lib, schedule).optimizer
        scheduler = SINGLE[schedule](lib.optim.lr_scheduler, optimizer, last_epoch=last_epoch)
        results.append(run(scheduler, [()] * 4 + [(9,), (), (2,), (), (0,), (), ()]))
    assert results[0] == close(results[1])


@pytest.mark.parametrize("schedule", ["restarts", "slower_restarts"])
def test_fractional_epochs(schedule):
    steps = [(batch / 4,) for batch in range(60)] + [()] * 5
    assert run(start(gradpy, schedule), steps) == close(run(start(torch, schedule), steps))


def resume(old, new, source):
    file = io.BytesIO()
    source.save([old.optimizer.state_dict(), old.state_dict()], file)
    for target, state in zip([new.optimizer, new], gradpy.load(io.BytesIO(file.getvalue()))):
        target.load_state_dict(state)


@pytest.mark.parametrize("source", [gradpy, torch])
@pytest.mark.parametrize("schedule", ALL)
def test_resumes_from_a_file(schedule, source):
    old, new = start(source, schedule, "Adam"), start(gradpy, schedule, "Adam")
    run(old, [()] * 4)
    resume(old, new, source)
    assert run(new, [()] * 9) == close(run(old, [()] * 9))


@pytest.mark.parametrize("make", [lambda f: named("LambdaLR", f), lambda f: named("CyclicLR", 0.1, 1.0, 2, scale_fn=f)])
def test_a_callable_objects_attributes_are_restored(make):
    function = Decay(0.1)
    old, new = (make(each)(lr_scheduler, make_optimizer(gradpy)) for each in (Decay(0.5), function))
    resume(old, new, gradpy)
    assert function.rate == 0.5


@pytest.mark.parametrize("source", [gradpy, torch])
@pytest.mark.parametrize(
    "options",
    [
        {"patience": 1},
        {"mode": "max", "patience": 0, "cooldown": 2, "factor": 0.5, "min_lr": [0.04, 0.5]},
        {"patience": 0, "threshold": 0.2, "eps": 1e-3},
        {"mode": "max", "patience": 1, "threshold": 1.5, "threshold_mode": "abs"},
    ],
)
def test_plateaus(options, source):
    metrics = [(each,) for each in (5, 4, 4.5, 3.9, 3.9, math.nan, 6, 7, 2, 2, 9, -1, -1.1, -1, 0, 0, 0, 0)]
    ours, theirs, first = (
        lib.optim.lr_scheduler.ReduceLROnPlateau(make_optimizer(lib), **options) for lib in (gradpy, torch, source)
    )
    assert ours.state_dict() == theirs.state_dict()
    seen = run(first, metrics[:5])
    resume(first, ours, source)
    assert seen + run(
        ours, [(gradpy.tensor(each, dtype=gradpy.float64, device="cpu"),) for (each,) in metrics[5:]]
    ) == (run(theirs, metrics))


def test_a_plateau_cuts_groups_added_later():
    scheduler = lr_scheduler.ReduceLROnPlateau(make_optimizer(gradpy), factor=0.5, patience=0, min_lr=0.75)
    scheduler.optimizer.add_param_group({"params": [gradpy.ones(1)], "lr": 1.0})
    run(scheduler, [(1,), (1,)])
    assert scheduler.get_last_lr() == [0.1, 1.5, 0.75]


def test_combinations_nest():
    optimizer = make_optimizer(gradpy)

    def constant(factor):
        return lr_scheduler.ConstantLR(optimizer, factor, 99)

    both = lr_scheduler.ChainedScheduler([constant(0.5), lr_scheduler.ExponentialLR(optimizer, 0.5)])
    inner = lr_scheduler.SequentialLR(optimizer, [lr_scheduler.LinearLR(optimizer, 0.1, 0.3, 2), constant(0.9)], [2])
    outer = lr_scheduler.SequentialLR(optimizer, [constant(0.7), both, inner], [1, 3])
    assert run(outer, [()] * 7)[::7] == close([0.07, 0.05, 0.025, 0.01, 0.02, 0.09, 0.09])


def test_a_rate_that_is_a_tensor_changes_in_place():
    lr = gradpy.tensor(1.0, device="cpu")
    scheduler = lr_scheduler.LambdaLR(gradpy.optim.SGD([gradpy.ones(1)], lr=lr), Decay(0.5))
    run(scheduler, [()] * 2)
    assert (lr.item(), scheduler.base_lrs, scheduler.get_last_lr()) == (0.25, [1], [0.25])


def test_one_cycle_whose_rise_is_a_single_step_starts_at_the_top():
    assert lr_scheduler.OneCycleLR(make_optimizer(gradpy), 2.0, 10, pct_start=0.1).get_last_lr() == [2, 2]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m, o: m.StepLR([], 1), TypeError, "not an Optimizer"),
        (lambda m, o: m.OneCycleLR([], 1.0, 5), TypeError, "not an Optimizer"),
        (lambda m, o: m.StepLR(o, 1, last_epoch=3), KeyError, "initial_lr"),
        (lambda m, o: m.LRScheduler(o), NotImplementedError, "get_lr"),
        (lambda m, o: m.LambdaLR(o, [abs]), ValueError, "2 parameter groups"),
        (lambda m, o: m.MultiplicativeLR(o, 0.9), TypeError, "function"),
        (lambda m, o: m.ConstantLR(o, 2), ValueError, "factor"),
        (lambda m, o: m.LinearLR(o, 0), ValueError, "start_factor"),
        (lambda m, o: m.LinearLR(o, 1, 2), ValueError, "end_factor"),
        (lambda m, o: m.CosineAnnealingWarmRestarts(o, 1.5), ValueError, "T_0"),
        (lambda m, o: m.CosineAnnealingWarmRestarts(o, 1, 0), ValueError, "T_mult"),
        (lambda m, o: m.CosineAnnealingWarmRestarts(o, 1).step(-1), ValueError, "epoch"),
        (lambda m, o: m.OneCycleLR(o, 1.0, epochs=3), ValueError, "total_steps"),
        (lambda m, o: m.OneCycleLR(o, 1.0, 5, pct_start=1.5), ValueError, "pct_start"),
        (lambda m, o: m.OneCycleLR(o, 1.0, 5, anneal_strategy="up"), ValueError, "anneal_strategy"),
        (lambda m, o: run(m.OneCycleLR(o, 1.0, 5), [()] * 6), ValueError, "6 times"),
        (lambda m, o: m.CyclicLR(o, 0.1, 1.0, mode="square"), ValueError, "mode"),
        (lambda m, o: (o.defaults.pop("momentum"), m.CyclicLR(o, 0.1, 1.0)), ValueError, "cycle_momentum"),
        (lambda m, o: m.ReduceLROnPlateau(o, factor=1), ValueError, "factor"),
        (lambda m, o: m.ReduceLROnPlateau(o, "best"), ValueError, "mode"),
        (lambda m, o: m.ChainedScheduler([]), ValueError, "at least one"),
        (lambda m, o: m.ChainedScheduler([m.ReduceLROnPlateau(o)]), ValueError, "metric"),
        (lambda m, o: m.SequentialLR(o, [m.LinearLR(o)], [1]), ValueError, "milestones"),
        (lambda m, o: m.SequentialLR(o, [m.LinearLR(copy.copy(o))], []), ValueError, "another optimizer"),
    ],
)
def test_bad_arguments_raise_what_pytorch_raises(call, error, message):
    with pytest.raises(error, match=message):
        call(lr_scheduler, make_optimizer(gradpy))
    with pytest.raises(error):
        call(torch.optim.lr_scheduler, make_optimizer(torch))
