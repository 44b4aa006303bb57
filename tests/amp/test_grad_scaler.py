"""`GradScaler`, beside PyTorch's."""

import math

import pytest
import torch

import gradpy

FACTORS = [math.inf, 1, 2, math.nan, 3, -1, 2, 0.5, math.inf, 1, 2]
OPTIMIZERS = [
    ("SGD", {"momentum": 0.9, "dampening": 0.3}),
    ("SGD", {"momentum": 0.9, "weight_decay": 0.1}),
    ("Adam", {}),
    ("AdamW", {"amsgrad": True}),
    ("Adamax", {}),
    ("NAdam", {}),
    ("RAdam", {}),
    ("RMSprop", {"momentum": 0.5}),
    ("Adagrad", {"lr_decay": 0.1}),
    ("Adadelta", {}),
]


def training(t, make_optimizer, wrap=lambda step: step):
    params = [t.nn.Parameter(t.tensor([1.0, -2.0, 3.0])), t.nn.Parameter(t.ones(2))]
    optimizer, scaler = make_optimizer(params), t.amp.GradScaler("cpu", init_scale=8.0, growth_interval=2)

    @wrap
    def step(factor):
        optimizer.zero_grad()
        scaler.scale((params[0] ** 2).sum() + (params[1] * factor).sum()).backward()
        scaler.step(optimizer)
        scaler.update()

    seen = []
    for factor in FACTORS:
        step(t.tensor(float(factor)))
        seen += [*t.cat(params).tolist(), scaler.get_scale()]
    return seen, step, optimizer, scaler


@pytest.mark.parametrize(("name", "options"), OPTIMIZERS)
def test_steps_are_skipped_as_in_pytorch_without_reading_a_value(name, options):
    def run(t, *wrap):
        return training(t, lambda params: getattr(t.optim, name)(params, lr=0.1, **options), *wrap)

    want, eager = run(torch)[0], run(gradpy)[0]
    compiled, step, *_ = run(gradpy, gradpy.compile(fullgraph=True))
    assert eager == pytest.approx(want, rel=2e-4, abs=1e-6)
    assert compiled == eager and step._plans[0].replays > len(FACTORS) / 2


def test_an_optimizer_of_ones_own_is_not_called_for_a_skipped_step():
    def run(t):
        class Counting(t.optim.Adam):
            calls = 0

            def step(self):
                self.calls += 1
                return super().step()

        seen, _, optimizer, _ = training(t, Counting)
        return [*seen, optimizer.calls]

    assert run(gradpy) == pytest.approx(run(torch), rel=1e-5)


def test_the_state_is_pytorchs_and_a_run_goes_on_without_the_scaler():
    (*_, ours, scaler), (*_, theirs, reference) = (training(t, t.optim.Adam) for t in (gradpy, torch))
    fresh = gradpy.GradScaler()
    fresh.load_state_dict(scaler.state_dict())
    assert fresh.state_dict() == reference.state_dict()
    for each in ours, theirs:
        each.step()
    assert ours.state_dict()["state"][0]["step"].item() == theirs.state_dict()["state"][0]["step"].item() == 9


def test_a_closures_gradients_are_unscaled():
    p, scaler = gradpy.nn.Parameter(gradpy.ones(2)), gradpy.GradScaler()
    optimizer = gradpy.optim.LBFGS([p])

    def closure():
        optimizer.zero_grad()
        loss = ((p - 3) ** 2).sum()
        scaler.scale(loss).backward()
        return loss

    scaler.step(optimizer, closure=closure)
    assert p.tolist() == pytest.approx([3, 3])


def test_calls_out_of_order_raise():
    p, scaler = gradpy.nn.Parameter(gradpy.ones(1)), gradpy.GradScaler()
    optimizer = gradpy.optim.SGD([p], lr=1)
    with pytest.raises(AssertionError, match="scale"):
        scaler.step(optimizer)
    scaler.scale(p.sum()).backward()
    scaler.unscale_(optimizer)
    with pytest.raises(RuntimeError, match="unscale_"):
        scaler.unscale_(optimizer)
    scaler.step(optimizer)
    with pytest.raises(RuntimeError, match="already"):
        scaler.step(optimizer)
    scaler.update(4.0)
    p.data, p.grad = p.data.half(), None
    p.grad = p.data.clone()
    with pytest.raises(ValueError, match="FP16"):
        scaler.step(optimizer)
    assert (p.item(), scaler.get_scale()) == (0, 4)


@pytest.mark.parametrize("wrapped", [True, False])
def test_a_step_put_around_a_built_in_one_is_not_called_when_skipped(wrapped):
    param, scaler, calls = gradpy.nn.Parameter(gradpy.ones(1)), gradpy.GradScaler(), []
    inner = gradpy.optim.SGD([param], lr=1)

    class Wrapper:
        def __getattr__(self, name):
            return getattr(inner, name)

    optimizer = Wrapper() if wrapped else inner
    optimizer.step = lambda: calls.append(param.grad.item())
    for factor in math.inf, 2:
        optimizer.zero_grad()
        scaler.scale(param.sum() * factor).backward()
        scaler.step(optimizer)
        scaler.update()
    assert calls == [2]


def test_a_closure_given_by_position_has_its_gradients_unscaled():
    param, scaler = gradpy.nn.Parameter(gradpy.ones(1)), gradpy.GradScaler()
    scaler.step(gradpy.optim.SGD([param], lr=0.25), lambda: scaler.scale(param.sum()).backward())
    assert param.item() == 0.75
