"""Training code as people write it: it must be replayed, and still do what it would eagerly."""

import copy
import enum
import gc
import itertools
import os
import pickle
import subprocess
import sys
import types
import weakref
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import gradpy
from gradpy import nn, optim
from gradpy.optim import lr_scheduler

pytestmark = pytest.mark.usefixtures("on_cpu")

STEPS = 0


class Trainer:
    """`step` and `train` are also the names of an optimizer's and a module's methods."""

    def __init__(self, compile):
        self.model, self.options = nn.Linear(2, 2), types.SimpleNamespace(scale=1.0)
        self.optimizer = optim.Adam(self.model.parameters())
        self.step = self.updates = 0
        self.update = compile(self.update)

    def update(self, x, penalize=False):
        self.optimizer.zero_grad()
        loss = self.model(x).sum() * getattr(self.options, "scale", 1.0)
        (loss + self.penalty() if penalize else loss).backward()
        self.optimizer.step()
        self.updates += 1
        return loss

    def penalty(self):
        return self.model.weight.square().sum() * self.strength


def test_a_trainers_counters_cost_no_plan_and_keep_counting(same_as_eager):
    def script(compile):
        trainer = Trainer(compile)
        for _ in range(6):
            trainer.step += 1
            yield trainer.update(gradpy.randn(2)), trainer.updates

    assert same_as_eager(script) == 4


def test_a_global_counter_keeps_counting():
    @gradpy.compile
    def step():
        global STEPS
        STEPS += 2

    start = STEPS
    for _ in range(3):
        step()
    assert start + 6 == STEPS and step._plans[0].replays == 2


@pytest.mark.parametrize("iterator", [False, True])
def test_the_loop_is_not_mistaken_for_part_of_the_step(same_as_eager, iterator):
    class Looping(Trainer):
        def update(self, x, penalize):
            self.model.train()
            return super().update(x, penalize)

        def train(self):
            self.batches = (gradpy.randn(2) for _ in itertools.count()) if iterator else None
            for turn in range(24):
                self.turn, self.strength = turn, turn // 20 + 1
                yield self.update(next(self.batches) if iterator else gradpy.randn(2), turn >= 14)

    assert same_as_eager(lambda compile: Looping(compile).train()) >= 15


def test_code_and_attributes_that_are_easy_to_miss(same_as_eager):
    def script(compile):
        numbers, settings, w = [1.0] * 4, types.ModuleType("settings"), gradpy.ones(1)

        class Made:
            def __init__(self, x):
                self.value = x * numbers[0]

        class Derived(Made):
            pass

        first, second = [1.0], [1.0]

        class Batch(NamedTuple):
            x: gradpy.Tensor

            def scaled(self):
                return self.x * first[0]

        class Kind(enum.Enum):
            ONLY = 1

            def factor(self):
                return second[0]

        @compile
        def function(batch, kind, x):
            extras = [getattr(each, "extra", 0) for each in (settings, Derived, w, x)]
            return Derived(batch.scaled()).value * kind.factor() + sum(extras)

        x = gradpy.ones(1)
        for each in None, numbers, first, second, settings, Derived, w, x:
            if isinstance(each, list):
                each[0] = 2.0
            elif each is not None:
                each.extra = 1
            yield [function(Batch(gradpy.ones(1)), Kind.ONLY, x) for _ in range(2)]

    assert same_as_eager(script) == 8


def test_arguments_that_are_sometimes_one_object(same_as_eager):
    def script(compile):
        @compile
        def function(a, b):
            a.scale = 2
            return gradpy.ones(1) * b.scale

        for same in True, True, False, False:
            a, b = types.SimpleNamespace(scale=1), types.SimpleNamespace(scale=1)
            yield function(a, a if same else b), a.scale, b.scale

    assert same_as_eager(script) == 2


def scheduled(compile, kind, schedule, steps):
    w = gradpy.ones(2, requires_grad=True)
    optimizer = kind([w], 0.1)
    scheduler = schedule(optimizer)

    @compile
    def step():
        optimizer.zero_grad()
        w.square().sum().backward()
        optimizer.step()
        scheduler.step()
        return w.detach().clone()

    return [step() for _ in range(steps)]


def test_a_custom_scheduler_is_replayed(same_as_eager):
    class Inverse(lr_scheduler.LRScheduler):
        def get_lr(self):
            return [rate / (1 + self.last_epoch) for rate in self.base_lrs]

    assert same_as_eager(lambda compile: scheduled(compile, optim.SGD, Inverse, 12)) == 6


def test_a_custom_optimizer_follows_its_schedule(same_as_eager):
    class Plain(optim.Optimizer):
        def __init__(self, params, lr):
            super().__init__(params, {"lr": lr})

        def step(self):
            for group in self.param_groups:
                for param in group["params"]:
                    param.data -= group["lr"] * param.grad

    def schedule(optimizer):
        return lr_scheduler.LambdaLR(optimizer, lambda epoch: 1.0 if epoch < 5 else 0.1)

    with pytest.warns(UserWarning, match="scheduler"):
        same_as_eager(lambda compile: scheduled(compile, Plain, schedule, 24))


def test_the_closure_of_lbfgs_is_replayed(same_as_eager):
    def script(compile):
        w = gradpy.randn(3, requires_grad=True)
        optimizer = optim.LBFGS([w], lr=0.1, max_iter=2)

        @compile
        def closure():
            optimizer.zero_grad()
            (loss := w.pow(4).sum()).backward()
            return loss

        return [optimizer.step(closure) for _ in range(4)]

    assert same_as_eager(script) == 6


def test_old_plans_keep_no_model_alive():
    @gradpy.compile
    def step(model, optimizer, scheduler):
        optimizer.zero_grad()
        model(gradpy.ones(2)).sum().backward()
        optimizer.step()
        scheduler.step()

    weights = []
    for _ in range(3):
        model = nn.Linear(2, 2)
        optimizer = optim.Adam(model.parameters())
        scheduler = lr_scheduler.StepLR(optimizer, 2)
        weights.append(weakref.ref(model.weight))
        for _ in range(8):
            step(model, optimizer, scheduler)
    gc.collect()
    assert [each() is None for each in weights] == [True, True, False] and step._plans[0].replays == 6


def test_a_summary_sees_into_a_compiled_module():
    model = nn.Sequential(nn.Linear(2, 3), nn.Tanh())
    compiled = gradpy.compile(nn.Sequential(model))
    expected = str(gradpy.summary(compiled, (1, 2)))
    model.compile()
    for _ in range(20):
        assert str(gradpy.summary(compiled, (1, 2))) == expected
    assert not compiled.forward._plans and not model.forward._plans


def test_a_generator_made_inside_gives_new_numbers():
    function = gradpy.compile(lambda: gradpy.tensor(np.random.default_rng().random(4)))
    with pytest.warns(UserWarning, match="draws random numbers from Python or NumPy"):
        assert len({tuple(function().tolist()) for _ in range(4)}) == 4


class TestControls:
    def test_a_disabled_function_runs_at_every_call(self, capsys):
        report = gradpy.compiler.disable(lambda: print("ran"))
        function = gradpy.compile(lambda x: report() or x + 1)
        with pytest.warns(UserWarning, match="compiling is disabled"):
            assert [function(gradpy.ones(())).item() for _ in range(3)] == [2, 2, 2]
        assert capsys.readouterr().out == "ran\n" * 3

    def test_is_compiling_and_reset(self):
        seen = []
        function = gradpy.compile(lambda: seen.append(gradpy.compiler.is_compiling()))
        for _ in range(2):
            function(), function()
            gradpy.compiler.reset()
        assert seen == [True, True] and not gradpy.compiler.is_compiling()

    def test_a_module_compiles_in_place(self):
        model, x = nn.Linear(2, 2), gradpy.randn(2)
        expected = model(x)
        model.compile(mode="default")
        copies = [copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
        assert all(gradpy.equal(model(x), expected) for _ in range(3)) and model.forward._plans[0].replays == 2
        model.weight.data.zero_()
        assert gradpy.equal(model(x), model.bias) and all(gradpy.equal(each(x), expected) for each in copies)

    def test_pytorchs_names(self, tmp_path):
        (tmp_path / "script.py").write_text(
            "import torch\n"
            "torch._dynamo.config.cache_size_limit = 64\n"
            "import torch._dynamo.config, torch._inductor.config as config\n"
            "config.coordinate_descent_tuning = torch._dynamo.config.suppress_errors = True\n"
            "torch._dynamo.reset()\n"
            "double = torch.compile(lambda x: x if not torch.compiler.is_compiling() else 2 * x)\n"
            "print([double(torch.ones((), device='cpu')).item() for _ in range(2)])\n"
        )
        env = os.environ | {"PYTHONPATH": str(Path(gradpy.__file__).parents[1])}
        command = [sys.executable, "-m", "gradpy", "run", "script.py"]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.stdout == "[2.0, 2.0]\n", done.stderr
