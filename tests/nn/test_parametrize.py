"""Parametrizations, Jacobians and Hessians against PyTorch."""

import copy

import pytest
import torch

import gradpy
from gradpy import nn
from gradpy.autograd import functional


@pytest.mark.parametrize("name", ["weight_norm", "spectral_norm"])
@pytest.mark.parametrize("layer", ["Linear(3, 2)", "ConvTranspose1d(2, 3, 2)"])
def test_normalisations(agree, name, layer):
    def run(t):
        module = getattr(t.nn.utils.parametrizations, name)(eval(layer, vars(t.nn)))
        module.load_state_dict({key: t.randn(*value.shape) for key, value in module.state_dict().items()})
        module, x = copy.deepcopy(module), t.randn(2, 3)
        y = module(x) + module(x)
        found = repr(module), y, t.gradients(y, list(module.parameters())), copy.deepcopy(module.state_dict())
        t.nn.utils.parametrize.remove_parametrizations(module.eval(), "weight")
        return found, repr(module), module.state_dict()

    agree(run)


def test_chained_functions_keep_the_parameter(agree):
    def run(t):
        module, tools = t.randomized(t.nn.Linear(2, 2)), t.nn.utils.parametrize
        weight = module.weight
        for name, function in ("weight", t.nn.Softplus()), ("weight", t.nn.Tanh()), ("bias", t.nn.Sigmoid()):
            tools.register_parametrization(module, name, function)
        y = module(t.randn(2))
        found = y, t.gradients(y, [weight])
        tools.remove_parametrizations(module, "weight", leave_parametrized=False)
        return found, module.weight is weight, tools.is_parametrized(module), module.bias, module.state_dict()

    agree(run)


def test_the_older_weight_norm_loads():
    old, new = nn.utils.weight_norm(nn.Linear(3, 2)), nn.utils.parametrizations.weight_norm(nn.Linear(3, 2))
    nn.Sequential(new).load_state_dict(nn.Sequential(old).state_dict())
    assert new.weight.allclose(old.weight)


def test_jacobian_and_hessian(agree):
    def run(t):
        tools = functional if t.lib is gradpy else torch.autograd.functional
        x, y = t.randn(2, 1, grad=True), t.randn(2)
        graphed = tools.jacobian(lambda a: a.sin() * a.T, x, create_graph=True)
        return (
            graphed,
            t.gradients(graphed, [x]),
            tools.jacobian(lambda a, b: (a * b, b.exp().sum()), (x, y)),
            tools.hessian(lambda a, b: (a * b).square().sum(), (x, y)),
            tools.hessian(lambda a: a.sum(), y),
        )

    agree(run)


@pytest.mark.parametrize(("function", "error"), [(lambda x: x[0], ValueError), (lambda x: x[9], IndexError)])
def test_a_refused_parametrization_changes_nothing(function, error):
    class Unfit(nn.Module):
        forward = staticmethod(function)

        def right_inverse(self, value):
            return value + 1

    module = nn.Linear(2, 2, device="cpu")
    values = module.weight.tolist()
    with pytest.raises(error):
        nn.utils.parametrize.register_parametrization(module, "weight", Unfit())
    assert module.weight.tolist() == values and not nn.utils.parametrize.is_parametrized(module)


def test_cached_computes_once():
    module, tools = nn.utils.parametrizations.weight_norm(nn.Linear(2, 2, device="cpu")), nn.utils.parametrize
    with tools.cached():
        with tools.cached():
            weight = module.weight
        assert module.weight is weight
    assert module.weight is not weight


def test_several_originals_are_assigned_and_transferred(agree):
    def run(t):
        class RankOne(t.nn.Module):
            def forward(self, column, row):
                return column[:, None] * row

            def right_inverse(self, matrix):
                return matrix[:, 0].clone(), matrix[0].clone()

        tools, (first, second) = t.nn.utils.parametrize, (t.randomized(t.nn.Linear(3, 2)) for _ in range(2))
        tools.register_parametrization(first, "weight", RankOne()).weight = t.randn(2, 3)
        tools.transfer_parametrizations_and_params(first, second)
        functions = second.parametrizations.weight
        shared = functions.original1 is first.parametrizations.weight.original1
        kind = tools.type_before_parametrizations(second).__name__
        return second.weight, second.state_dict(), shared, kind, functions.ntensors, functions.is_tensor

    agree(run)


@pytest.mark.usefixtures("on_cpu")
@pytest.mark.parametrize("trivial", [True, False])
@pytest.mark.parametrize("kind", [None, "cayley", "matrix_exp"])
@pytest.mark.parametrize("layer", ["Linear(3, 3)", "Linear(4, 2)", "Conv1d(3, 2, 2)"])
def test_orthogonal(agree, layer, kind, trivial):
    def run(t):
        module = t.randomized(eval(layer, vars(t.nn)))
        t.nn.utils.parametrizations.orthogonal(module, orthogonal_map=kind, use_trivialization=trivial)
        first, functions = module.weight, module.parametrizations.weight
        functions.original.data += t.randn(*first.shape).tril(-1) + t.randn(*first.shape).triu(1)
        if trivial:  # its last columns are random
            functions[0].base = t.randn(*functions[0].base.shape)
        return first, module.weight, t.gradients(module.weight, [functions.original]), module.state_dict()

    agree(run, 1e-5)


def test_an_orthogonal_weight_stays_so_as_it_trains():
    module = nn.utils.parametrizations.orthogonal(nn.Linear(2, 3))
    module.weight = start = gradpy.eye(3, 2).flip(0)
    assert module.weight.allclose(start, atol=1e-6)
    module.weight.sum().backward()
    gradpy.optim.AdamW(module.parameters(), 0.3).step()
    assert (module.weight.T @ module.weight).allclose(gradpy.eye(2), atol=1e-5) and not module.weight.allclose(start)
