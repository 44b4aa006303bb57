"""What other libraries' optimizers and wrappers use of `Optimizer`."""

import copy

import pytest
import torch

import gradpy
from gradpy import optim
from gradpy.optim import optimizer as base

pytestmark = pytest.mark.usefixtures("on_cpu")


def test_grouping_by_device_and_dtype():
    def run(lib):
        params = [lib.ones(1), lib.ones(2).double(), lib.ones(3)]
        found = lib.optim.Optimizer._group_tensors_by_device_and_dtype([params, [None] * 3, []], with_indices=True)
        return sorted(([len(x) for x in a], b, c, places) for (a, b, c), places in found.values())

    assert run(gradpy) == run(torch)


def test_a_subclass_written_with_the_private_helpers():
    class Drift(optim.Optimizer):
        @base._use_grad_for_differentiable
        def step(self):
            self._cuda_graph_capture_health_check()
            for each in self.param_groups[0]["params"]:
                self.state[each]["mu"] = each.sub_(base._get_value(self.defaults["lr"])).clone()

    param = gradpy.ones(2, device="gpu", requires_grad=True)
    optimizer = Drift([param], {"lr": gradpy.tensor(0.25, dtype=base._get_scalar_dtype())})
    optimizer.step()
    optimizer.load_state_dict(optimizer.state_dict())
    assert param.tolist() == [0.75] * 2 and optimizer.state[param]["mu"].is_cuda  # only ASGD's "mu" is on the host


class Wrapper:
    """Like Lightning's: it takes on the class of the optimizer, whose constructor it never runs."""

    def __init__(self, inner):
        self.inner = inner
        self.__class__ = type("Wrapped", (Wrapper, type(inner)), {})

    def step(self, closure=None):
        return self.inner.step(closure)

    def __getattr__(self, name):
        return getattr(self.inner, name)


def test_a_wrapper_that_skips_the_constructor():
    param = gradpy.ones(1, requires_grad=True)
    optimizer, saves = Wrapper(optim.SGD([param], lr=1.0)), []
    scheduler = optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
    optimizer.register_state_dict_pre_hook(saves.append)

    for _ in range(4):
        optimizer.zero_grad()
        param.sum().backward()
        optimizer.step()
        scheduler.step()
    assert param.item() == -0.875
    assert copy.deepcopy(optimizer.state_dict())["param_groups"][0]["lr"] == 0.0625 and len(saves) == 1
