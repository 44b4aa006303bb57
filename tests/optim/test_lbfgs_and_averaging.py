"""`LBFGS` and `swa_utils` against PyTorch."""

import numpy as np
import pytest
import torch

import gradpy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def agree(run, tolerance):
    np.testing.assert_allclose(run(gradpy), run(torch), rtol=tolerance, atol=tolerance, strict=True)


def valley(lib, dtype, steps, resume=False, **options):
    """Every loss that the optimizer asks for on Rosenbrock's function, and where it ends."""
    x, y, unused = (lib.tensor(each, dtype=dtype, requires_grad=True) for each in ([-1.2, 0.5], [1.0, -0.3], [1.0]))
    optimizer, seen = lib.optim.LBFGS([x, y, unused], **options), []

    def closure():
        optimizer.zero_grad()
        loss = ((1 - x) ** 2 + 10 * (y - x**2) ** 2).sum()
        loss.backward()
        seen.append(loss.item())
        return loss

    for _ in range(steps):
        seen.append(optimizer.step(closure).item())
        if resume:
            state, optimizer = optimizer.state_dict(), lib.optim.LBFGS([x, y, unused])
            optimizer.load_state_dict(state)
    return seen + x.tolist() + y.tolist()


@pytest.mark.parametrize("search", [None, "strong_wolfe"])
@pytest.mark.parametrize(
    "options", [{}, {"lr": 0.01, "max_iter": 5}, {"lr": 0.5, "history_size": 2, "resume": True}, {"max_eval": 3}]
)
def test_lbfgs_takes_the_same_path(search, options):
    agree(lambda lib: valley(lib, lib.float64, 3, line_search_fn=search, **options), 1e-5)


@pytest.mark.parametrize("search", [None, "strong_wolfe"])
def test_lbfgs_in_float32(search):
    agree(lambda lib: valley(lib, lib.float32, 2, line_search_fn=search, max_iter=3), 1e-3)


@pytest.mark.parametrize(
    "options", ["", "use_buffers=True, multi_avg_fn=get_ema_multi_avg_fn(0.7)", "avg_fn=get_ema_avg_fn(0.5)"]
)
def test_averaged_model(options):
    def run(lib):
        rng, swa = np.random.default_rng(0), lib.optim.swa_utils
        model = lib.nn.Sequential(lib.nn.Linear(2, 2), lib.nn.BatchNorm1d(2))
        averaged = eval(f"AveragedModel(model, {options})", vars(swa), {"model": model})
        batches = [(lib.tensor(rng.normal(size=(4, 2)).astype("f")), None) for _ in range(3)]
        for x, _ in batches:
            for parameter in model.parameters():
                parameter.data.copy_(lib.tensor(rng.normal(size=parameter.shape).astype("f")))
            model(x)
            averaged.update_parameters(model)
        before = [value for each in averaged.state_dict().values() for value in each.flatten().tolist()]
        swa.update_bn(batches, averaged.eval())
        return before + averaged(x).flatten().tolist()

    agree(run, 1e-5)


@pytest.mark.parametrize("epochs, strategy", [(4, "cos"), (3, "linear"), (0, "cos")])
def test_swalr(epochs, strategy):
    def run(lib):
        optimizer = lib.optim.SGD([lib.ones(1)], 0.5)
        schedule = lib.optim.swa_utils.SWALR(optimizer, 0.1, epochs, strategy)
        return [(schedule.get_last_lr()[0], schedule.step())[0] for _ in range(7)]

    agree(run, 1e-9)
