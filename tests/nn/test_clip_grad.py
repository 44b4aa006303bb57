import math

import pytest

import gradpy
from gradpy import nn
from gradpy.nn.utils import clip_grad


def with_gradients(t):
    parameters = [t.randn(*shape, grad=True) for shape in [(4, 8), (3,), (), (4,)]]
    for each in parameters[:-1]:
        each.grad = t.randn(*each.shape)
    return parameters


@pytest.mark.parametrize("norm_type", [2, 1, 3.5, 0, "inf", -math.inf])
@pytest.mark.parametrize("max_norm", [0.01, 100])
@pytest.mark.parametrize("scratch", [4, 1000])
def test_norm(device, agree, monkeypatch, norm_type, max_norm, scratch):
    monkeypatch.setattr(clip_grad, "_SCRATCH", scratch)

    def run(t):
        parameters = with_gradients(t)
        return t.nn.utils.clip_grad_norm_(iter(parameters), max_norm, norm_type), [each.grad for each in parameters]

    agree(run, 1e-5)


def test_value(device, agree):
    def run(t):
        parameters = with_gradients(t)
        t.nn.utils.clip_grad_value_(parameters, 0.5)
        t.nn.utils.clip_grad_value_(parameters[0], 0.2)
        return [each.grad for each in parameters], t.nn.utils.clip_grad_norm_([], 1)

    agree(run)


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_nonfinite_norm(device, agree, bad):
    def run(t):
        parameters = with_gradients(t)
        parameters[2].grad.fill_(bad)
        with pytest.raises(RuntimeError, match="non-finite"):
            t.nn.utils.clip_grad_norm_(parameters, 1, error_if_nonfinite=True)
        return t.nn.utils.clip_grad_norm_(parameters, 1), [each.grad for each in parameters]

    agree(run)


@pytest.mark.usefixtures("many_bindings")
def test_small_gradients_share_launches_and_nothing_is_read(launches, forbid_reads):
    parameters = [nn.Parameter(gradpy.randn(4, 8)) for _ in range(5)]
    for each in parameters:
        each.grad = gradpy.randn(4, 8)
    forbid_reads()
    assert launches(lambda: nn.utils.clip_grad_norm_(parameters, 1)) == 4


def test_norm_and_clipping_apart(device, agree):
    def run(t):
        parameters, tools = with_gradients(t), t.nn.utils
        norm = tools.get_total_norm(each.grad for each in parameters[:-1])
        tools.clip_grads_with_norm_(parameters, 0.5, norm)
        others = tools.get_total_norm(parameters[0].T, math.inf), tools.get_total_norm([])
        return norm, others, [each.grad for each in parameters]

    agree(run, 1e-5)


def test_complex_gradients():
    parameter = gradpy.zeros(1, dtype=gradpy.complex64, device="cpu", requires_grad=True)
    parameter.grad = gradpy.tensor([3 + 4j], device="cpu")
    assert nn.utils.clip_grad_norm_(parameter, 1).item() == 5 and parameter.grad.item() == pytest.approx(0.6 + 0.8j)
