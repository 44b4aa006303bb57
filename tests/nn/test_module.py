import copy
import gc
import pickle
import weakref
from collections import OrderedDict

import pytest

import gradpy
from gradpy import nn


def tree(t):
    """A model with every kind of member, a tied weight and a shared child."""
    model = t.nn.Module()
    model.scale = t.nn.Parameter(t.randn(4))
    model.register_buffer("steps", t.lib.tensor(3))
    model.register_buffer("cache", t.randn(4), persistent=False)
    model.register_parameter("unset", None)
    model.body = t.nn.Sequential(t.nn.Linear(4, 4), t.nn.BatchNorm1d(4), t.nn.Sequential())
    model.head = t.nn.Linear(4, 4, bias=False)
    model.head.weight = model.body[0].weight
    model.again = model.body[1]
    model.add_module("absent", None)
    return t.randomized(model)


def test_walks_and_repr(agree):
    def run(t):
        model, visited = tree(t), []
        model.apply(lambda module: visited.append(type(module).__name__))
        settings = [{}, {"prefix": "net"}, {"recurse": False}, {"remove_duplicate": False}]
        return (
            repr(model),
            visited,
            [name for name, _ in (*model.named_children(), *model.named_modules())],
            [[*model.named_parameters(**each), *model.named_buffers(**each)] for each in settings],
            model.state_dict(prefix="net."),
            [each.requires_grad for keep in (False, True) for each in model.state_dict(keep_vars=keep).values()],
            [repr(model.get_submodule("body.1")), model.get_parameter("body.0.bias"), model.get_buffer("steps")],
            {"scale", "steps", "body"} <= set(dir(model)),
        )

    agree(run)


def test_reassigning_and_deleting_members(agree):
    def run(t):
        model = tree(t)
        model.cache, model.steps = t.nn.Parameter(t.randn(2)), t.lib.tensor(5)
        model.head, model.plain = None, 1
        model.plain = t.nn.ReLU()
        del model.scale, model.again
        return repr(model), model.state_dict(), hasattr(model, "scale")

    agree(run)


def test_modes_and_gradients(agree):
    def run(t):
        model = tree(t).eval()
        model.again.train()
        model.body(t.randn(8, 4)).sum().backward()
        model.zero_grad(set_to_none=False)
        zeroed = [each.grad for each in model.parameters()]
        model.zero_grad()
        model.again.requires_grad_(False)
        flags = [(each.grad, each.requires_grad) for each in model.parameters()]
        return zeroed, flags, [each.training for each in model.modules()]

    agree(run)


def test_parameter_is_a_leaf_that_shares_memory():
    data = gradpy.zeros(4, requires_grad=True) + 0
    parameter = nn.Parameter(data)
    data.detach().fill_(2)
    assert parameter.is_leaf and parameter.tolist() == [2] * 4
    assert type(parameter * 2) is gradpy.Tensor
    assert repr(parameter).startswith("Parameter containing:\ntensor(")


@pytest.mark.parametrize("assign", [False, True])
def test_load_state_dict(device, agree, assign):
    def run(t):
        model, state = tree(t), dict(tree(t).state_dict())
        before = model.scale.requires_grad_(False)
        full = model.load_state_dict(state, assign=assign)
        del state["body.0.bias"], state["again.num_batches_tracked"]
        partial = model.load_state_dict(state | {"cache": t.randn(4), "head.extra": 1}, strict=False)
        flags = [(type(each).__name__, each.requires_grad) for each in model.parameters()]
        return repr(full), repr(partial), model.state_dict(), model.scale is before, flags

    agree(run)


@pytest.mark.parametrize("strict", [False, True])
def test_load_reports_every_problem(both_raise, strict):
    message = both_raise(lambda t: t.nn.Linear(4, 2).load_state_dict({"weight": t.randn(2, 3), "extra": 1}, strict))
    assert "size mismatch for weight: [2, 3] in the state dict, [2, 4]" in message
    assert ('Missing key(s) in state_dict: "bias"' in message) == strict
    assert ('Unexpected key(s) in state_dict: "extra"' in message) == strict


@pytest.mark.filterwarnings("ignore:GPUs have no float64")
def test_moving_keeps_parameters_and_takes_gradients_along():
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4))
    weight, values = model[0].weight, model[0].weight.tolist()
    model(gradpy.randn(8, 4)).sum().backward()
    for move, place, dtype in [
        (model.cpu, "cpu", gradpy.float32),
        (model.double, "cpu", gradpy.float64),
        (lambda: model.to("cuda", gradpy.float32), "gpu", gradpy.float32),
    ]:
        assert move() is model and model[0].weight is weight and weight.tolist() == values
        model(gradpy.randn(8, 4).to(weight)).sum().backward()
        for each in weight, weight.grad, model[1].running_var:
            assert (each.device.type, each.dtype) == (place, dtype)
        assert model[1].num_batches_tracked.dtype is gradpy.int64


def test_to_and_from_meta():
    source = nn.BatchNorm1d(4)
    model = copy.deepcopy(source).to("meta")
    assert all(each.is_meta for each in model.state_dict().values())
    with pytest.raises(NotImplementedError, match="meta"):
        model.cuda()
    with pytest.warns(UserWarning, match="assign=True"):
        model.load_state_dict(source.state_dict())
    with pytest.raises(RuntimeError, match="meta"):
        source.load_state_dict(model.state_dict())
    model.to_empty(device="gpu").reset_parameters()
    x = gradpy.randn(8, 4)
    assert gradpy.equal(model(x), source(x))
    model.to("meta").load_state_dict(source.state_dict(), assign=True)
    assert gradpy.equal(model(x), source(x))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_copies_are_independent_and_keep_ties(duplicate):
    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))
    model[1].weight = model[0].weight
    twin, x = duplicate(model), gradpy.randn(8, 4)
    assert twin[1].weight is twin[0].weight and type(twin[0].weight) is nn.Parameter
    assert gradpy.equal(twin(x), model(x))
    twin(x).sum().backward()
    nn.init.zeros_(twin[0].weight)
    assert model[0].weight.grad is None and model[0].weight.any()


def test_a_model_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4))
        model(gradpy.randn(8, 4)).sum().backward()
        weight = weakref.ref(model[1].weight)
        del model
        assert weight() is None
    finally:
        gc.enable()


def test_hooks(agree):
    def run(t):
        class Shift(t.nn.Module):
            def forward(self, x, by=0):
                return x + by

        layer = Shift()
        layer.register_forward_pre_hook(lambda module, args: args[0] * 2)
        layer.register_forward_pre_hook(lambda module, args, kw: ((args[0] + 1,), {"by": 7}), with_kwargs=True)
        once = layer.register_forward_hook(lambda module, args, out: once.remove())
        layer.register_forward_hook(lambda module, args, kw, out: out * kw["by"], with_kwargs=True)
        with layer.register_forward_hook(lambda module, args, out: out - args[0], prepend=True):
            inside = layer(5)
        return inside, layer(5, by=1)

    agree(run)


def test_always_call_hooks_run_when_forward_raises(agree):
    def run(t):
        layer, calls = t.nn.Module(), []
        layer.register_forward_hook(lambda *_: calls.append("plain"))
        layer.register_forward_hook(lambda module, args, out: calls.append((args, out)), always_call=True)
        with pytest.raises(NotImplementedError, match="forward"):
            layer(1)
        return calls

    agree(run)


def test_sequential_as_a_list(agree):
    def run(t):
        nn = t.nn
        model = nn.Sequential(nn.ReLU(), nn.Tanh()).append(nn.SELU()).extend([nn.Mish()]).insert(-1, nn.ELU())
        model[0] = nn.Sigmoid()
        seen = [repr(each) for each in (model, model[1:3], model[-1], model.pop(1))]
        del model[:2]
        named = nn.Sequential(OrderedDict(first=nn.ReLU(), second=nn.Tanh()))
        return seen, len(model), [repr(each) for each in (model + named, 2 * model, named[1:], named.first, *named)]

    agree(run)


@pytest.mark.parametrize(
    "run",
    [
        lambda t: setattr(tree(t), "scale", t.randn(4)),
        lambda t: setattr(tree(t), "steps", 3),
        lambda t: setattr(tree(t), "head", len),
        lambda t: setattr(object.__new__(t.nn.Module), "early", t.nn.ReLU()),
        lambda t: tree(t).register_buffer("a.b", None),
        lambda t: tree(t).register_buffer("scale", None),
        lambda t: tree(t).register_parameter("", None),
        lambda t: tree(t).add_module(1, None),
        lambda t: tree(t).get_submodule("body.9"),
        lambda t: tree(t).get_submodule("scale"),
        lambda t: tree(t).get_parameter("steps"),
        lambda t: tree(t).get_buffer("scale"),
        lambda t: tree(t).train(1),
        lambda t: tree(t).to(t.lib.int64),
        lambda t: tree(t).load_state_dict([]),
        lambda t: tree(t).load_state_dict({"scale": 1.0}, strict=False),
        lambda t: tree(t).body[3],
        lambda t: t.nn.Sequential([t.nn.ReLU()]),
        lambda t: t.nn.Parameter(t.lib.tensor([1])),
    ],
)
def test_errors(both_raise, run):
    assert both_raise(run)
