"""Adafactor, Muon and SparseAdam against PyTorch, and those with ASGD and Rprop under `compile` and `GradScaler`."""

import io
import math

import numpy as np
import pytest
import torch

import gradpy
from gradpy import nn, optim

CASES = [
    ("Adafactor", {}, [(4, 3), (5,), (2, 3, 2), ()], 1e-5),
    ("Adafactor", {"lr": 0.6, "eps": (0.5, 2), "d": 1.1, "weight_decay": 0.1, "maximize": True}, [(4, 3), (5,)], 1e-5),
    ("Muon", {"lr": 0.02}, [(4, 3), (2, 5)], 1e-5),
    ("Muon", {"nesterov": False, "ns_steps": 2, "adjust_lr_fn": "match_rms_adamw", "lr": 0.1}, [(4, 3)], 1e-5),
]
NEWER = ["Adafactor", "Muon", "SparseAdam", "ASGD", "Rprop"]


def assert_alike(ours, theirs, tolerance=1e-5):
    ours, theirs = (each.state_dict() | {"params": each.param_groups[0]["params"]} for each in (ours, theirs))
    assert ours["param_groups"] == theirs["param_groups"]
    pairs = list(zip(ours["params"], theirs["params"]))
    for mine, other in zip(ours["state"].values(), theirs["state"].values(), strict=True):
        assert list(mine) == list(other)
        pairs += zip(mine.values(), other.values())
    for a, b in pairs:
        assert a == b if isinstance(b, int) else np.allclose(a.tolist(), b.tolist(), tolerance, tolerance)
        assert type(a).__name__ == type(b).__name__ and getattr(a, "shape", 0) == getattr(b, "shape", 0)


@pytest.mark.parametrize(("name", "options", "shapes", "tolerance"), CASES, ids=str)
def test_steps_follow_pytorch(device, name, options, shapes, tolerance):
    def run(lib):
        rng = np.random.default_rng(0)
        params = [lib.tensor(np.asarray(rng.normal(size=each), "float32")) for each in shapes]
        optimizer = getattr(lib.optim, name)(params, **options)
        for step in range(8):
            for i, each in enumerate(params):
                each.grad = lib.tensor(np.asarray(rng.normal(size=each.shape), "float32")) if step != i + 1 else None
            optimizer.step()
        return optimizer

    assert_alike(run(gradpy), run(torch), tolerance)


@pytest.mark.parametrize("options", [{}, {"betas": (0.0, 0.5), "maximize": True}])
def test_sparse_adam_moves_only_the_rows_in_use(device, options):
    def run(lib):
        table = lib.nn.Embedding.from_pretrained(lib.arange(18.0).view(6, 3).sin(), False, 0, sparse=lib is torch)
        optimizer = lib.optim.SparseAdam(table.parameters(), 0.1, **options)
        for rows in [1, 2, 2], [0, 3], [1, 4], [3, 3]:
            optimizer.zero_grad()
            table(lib.tensor(rows))[:, : rows[1] - 1].exp().sum().backward()  # some elements of a row get no gradient
            optimizer.step()
        return optimizer

    assert_alike(run(gradpy), run(torch))


def training(name, wrap=None, factors=(1,) * 6, scaled=False, resume=False):
    weight = nn.Parameter(gradpy.arange(6.0).view(2, 3).cos())
    optimizer, scaler = getattr(optim, name)([weight], 0.05), gradpy.amp.GradScaler(init_scale=4, enabled=scaled)
    scheduler = optim.lr_scheduler.ExponentialLR(optimizer, 1 if scaled or math.inf in factors else 0.8)

    @(wrap or (lambda step: step))
    def step(x):
        optimizer.zero_grad()
        scaler.scale((weight * x).square().sum()).backward()
        scaler.step(optimizer)
        scaler.update()
        scheduler.step()

    for factor in factors:
        if scaled or factor != math.inf:
            step(gradpy.tensor([1.0, 2, 3]) * factor)
        if resume:
            gradpy.save(optimizer.state_dict(), file := io.BytesIO())
            optimizer.load_state_dict(gradpy.load(io.BytesIO(file.getvalue())))
    assert wrap is None or sum(plan.replays for plan in step._plans) >= 2
    return weight.flatten().tolist()


@pytest.mark.parametrize("name", NEWER)
def test_replays_and_resumes(device, name):
    wanted = pytest.approx(training(name), abs=1e-6)
    assert training(name, gradpy.compile(fullgraph=True)) == wanted
    assert training(name, resume=True) == wanted


@pytest.mark.parametrize("name", NEWER)
def test_an_overflow_skips_the_step(name):
    factors = math.inf, 1, 1, math.inf, 1, 1
    wanted = pytest.approx(training(name, factors=factors), abs=1e-6)
    assert training(name, gradpy.compile(fullgraph=True), factors, scaled=True) == wanted


@pytest.mark.parametrize("name", NEWER[:3])
def test_defaults_are_pytorchs(name):
    ours, theirs = (getattr(lib.optim, name)([lib.ones(1, 1)]) for lib in (gradpy, torch))
    assert repr(ours) == repr(theirs)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Adafactor", {"d": 0.5}),
        ("Adafactor", {"beta2_decay": 0.5}),
        ("Adafactor", {"eps": (-1, 0)}),
        ("Muon", {"adjust_lr_fn": "other"}),
        ("Rprop", {"etas": (1.5, 2)}),
        ("SparseAdam", {"lr": 0}),
    ],
)
def test_bad_options(name, options):
    for lib in gradpy, torch:
        with pytest.raises(ValueError):
            getattr(lib.optim, name)([lib.ones(2, 2)], **options)


def test_muon_refuses_a_vector():
    with pytest.raises(ValueError, match="2D"):
        optim.Muon([gradpy.ones(2)])


def test_sparse_adam_takes_a_sparse_gradient_with_zeros(device):
    def run(lib):
        param = lib.ones(3, 2)
        optimizer = lib.optim.SparseAdam([param], 0.1)
        for values in [[1.0, 2.0], [3.0, 4.0]], [[0.0, 0.0], [1.0, 0.0]]:
            param.grad = lib.sparse_coo_tensor([[0, 2]], values, (3, 2), check_invariants=True)
            optimizer.step()
        return optimizer

    assert_alike(run(gradpy), run(torch))


@pytest.mark.parametrize("name", ["Rprop", "Adagrad", "LBFGS", "Muon", "Adafactor"])
def test_complex_parameters(name):
    def run(lib):
        param = lib.tensor([[1 + 2j, 0.5j - 1]], device="cpu", requires_grad=True)
        options = {"initial_accumulator_value": 1} if name == "Adagrad" else {}
        optimizer = getattr(lib.optim, name)([param], 0.1, **options)

        def closure():
            optimizer.zero_grad()
            (loss := param.abs().square().sum()).backward()
            return loss.detach()

        optimizer.step(closure)
        return param[0].tolist()

    if name in NEWER[:2]:
        with pytest.raises(RuntimeError, match="complex"):
            run(gradpy)
    else:
        assert run(gradpy) == pytest.approx(run(torch), abs=1e-5)
