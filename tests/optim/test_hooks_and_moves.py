"""Optimizers' hooks, and parameters that move between steps."""

import copy
import importlib
import pickle

import numpy as np
import pytest
import torch

import gradpy


def built_in(lib, params):
    return lib.optim.SGD(params, lr=0.5)


def extended(lib, params):
    class Twice(lib.optim.SGD):
        def step(self, closure=None):
            super().step()
            return super().step(closure)

    return Twice(params, lr=0.5)


def from_a_mixin(lib, params):
    class Stepping:
        def step(self, closure=None):
            return closure and closure()

    return type("Mixed", (Stepping, lib.optim.Optimizer), {})(params, {})


@pytest.mark.parametrize("make", [built_in, extended, from_a_mixin])
def test_step_hooks_run_once_in_order(make):
    everyone, seen = importlib.import_module("gradpy.optim.optimizer"), []
    built_in(gradpy, [gradpy.ones(1)])  # so that the base class's `step` has hooks too
    optimizer = make(gradpy, [gradpy.ones(1)])

    def noting(name):
        return lambda given, args, kwargs: seen.append((name, given is optimizer, args == (optimizer,), list(kwargs)))

    with (
        optimizer.register_step_post_hook(noting("post")),
        optimizer.register_step_pre_hook(lambda _, args, kwargs: (args, {"closure": lambda: 7})),
        everyone.register_optimizer_step_post_hook(noting("global post")),
        everyone.register_optimizer_step_pre_hook(noting("global pre")),
    ):
        assert optimizer.step() == 7
    assert optimizer.step() is None
    assert seen == [
        ("global pre", True, True, []), ("post", True, True, ["closure"]), ("global post", True, True, ["closure"]),
    ]  # fmt: skip


@pytest.mark.parametrize("lib", [gradpy, torch])
def test_a_step_pre_hook_must_return_a_pair(lib):
    optimizer = built_in(lib, [lib.ones(1)])
    optimizer.register_step_pre_hook(lambda *_: 1)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="must return None or"):
            optimizer.step()


@pytest.mark.parametrize("lib", [gradpy, torch])
def test_state_dict_hooks(lib):
    optimizer, seen = built_in(lib, [lib.ones(1)]), []
    optimizer.register_state_dict_pre_hook(lambda _: seen.append("second"))
    optimizer.register_state_dict_pre_hook(lambda _: seen.append("first"), prepend=True)
    optimizer.register_state_dict_post_hook(lambda _, state: {"wrapped": state})
    optimizer.register_load_state_dict_pre_hook(lambda _, state: state.pop("wrapped"))
    optimizer.register_load_state_dict_post_hook(lambda given: seen.append(given.param_groups[0]["lr"]))
    saved = optimizer.state_dict()
    optimizer.param_groups[0]["lr"] = 9
    optimizer.load_state_dict(saved)
    assert seen == ["first", "second", 0.5] and list(saved) == ["wrapped"]


@pytest.mark.parametrize("lib", [gradpy, torch])
def test_a_copy_has_no_hooks(lib):
    optimizer, seen = built_in(lib, [lib.ones(1)]), []
    optimizer.register_step_pre_hook(lambda *_: seen.append("original"))
    for twin in copy.deepcopy(optimizer), pickle.loads(pickle.dumps(optimizer)):
        twin.register_step_post_hook(lambda *_: seen.append("twin"))
        twin.step()
    assert seen == ["twin", "twin"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {"momentum": 0.9}),
        ("Adam", {"amsgrad": True}),
        ("RMSprop", {"momentum": 0.5, "centered": True}),
        ("LBFGS", {"max_iter": 2}),
        *((name, {}) for name in ("AdamW", "Adamax", "NAdam", "RAdam", "Adadelta", "Adagrad")),
    ],
)
def test_state_follows_a_parameter(name, options):
    def train(lib, moves):
        weight = lib.tensor([1.0, -2.0], requires_grad=True)
        optimizer = getattr(lib.optim, name)([weight], lr=0.1, **options)

        def closure():
            optimizer.zero_grad()
            (loss := (weight**4).sum()).backward()
            return loss

        for move in moves:
            weight.data = weight.data.to(*move)
            optimizer.step(closure)
        return weight.tolist()

    moves = [("gpu",), ("cpu",), (gradpy.float64,), ("gpu", gradpy.float32)]
    np.testing.assert_allclose(train(gradpy, moves), train(torch, [("cpu",)] * 4), rtol=1e-4)
