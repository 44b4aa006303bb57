"""Whole modules, optimizers and schedulers, between gradpy and PyTorch in both directions."""

import functools
import io

import numpy as np
import pytest
import torch
from saved_files import formats, in_pytorch, loaded, torch_saved, written
from whole_objects import LAYERS, OPTIMIZERS, SCHEDULES, layer, scheduler

import gradpy
from gradpy.serialization import torch_writer

pytestmark = [pytest.mark.usefixtures("on_cpu"), pytest.mark.filterwarnings("ignore")]

# A layer is given the first of these that PyTorch's takes. A list is the values of an integer tensor.
INPUTS = [
    [(4, 4)], [(4, 4, 4)], [(4, 4, 4, 4)], [(4, 4, 4, 4, 4)], [(4, 4), [1, 0, 3, 2]], [(4, 4), (4, 4)],
    [(4, 4), (4, 4), (4, 4)], [[[1, 0], [3, 2]]], [(4, 4), (4, 4), [1, -1, 1, 1]], [(4,), [1, 0, -1, 0]],
]  # fmt: skip


def result(lib, module, inputs):
    rng = np.random.default_rng(0)
    output = module(*(lib.tensor(x if isinstance(x, list) else rng.random(x, "float32")) for x in inputs))
    return (output[0] if isinstance(output, tuple) else output).detach().numpy()


def check_both_ways(make):
    theirs, ours = make(torch).eval(), make(gradpy).eval()
    data = torch_saved(theirs)
    from_theirs, from_ours = loaded(data, weights_only=False), in_pytorch(ours)
    assert (type(from_theirs), type(from_ours)) == (type(ours), type(theirs))
    assert repr(from_theirs) == repr(ours) and repr(from_ours) == repr(theirs)
    assert list(from_theirs.state_dict()) == list(from_ours.state_dict()) == list(theirs.state_dict())
    assert all(hasattr(from_theirs, name) for name in vars(ours) if name != "_may_have_hooks")
    assert all(hasattr(from_ours, name) for name in vars(theirs) if name not in ("name", "_flat_weight_refs"))
    again = loaded(written(gradpy.save, ours), weights_only=False)
    for inputs in INPUTS:
        try:
            expected = result(torch, theirs, inputs)
        except Exception:
            continue
        if "Fractional" not in type(ours).__name__:  # it draws its windows at random
            np.testing.assert_allclose(result(gradpy, from_theirs, inputs), expected, 1e-4, 1e-5)
            np.testing.assert_allclose(result(torch, from_ours, inputs), result(gradpy, again, inputs), 1e-4, 1e-5)
        return True
    return False


@pytest.mark.parametrize("name", LAYERS)
def test_every_layer(name):
    ran = check_both_ways(lambda lib: layer(lib, name))
    assert ran or any(each in name for each in ("List", "Dict", "Unpool", "CTC"))


def double_output(module, args, output):
    return 2 * output


def hooked(lib):
    module = lib.nn.Linear(4, 4)
    module.handle = module.register_forward_hook(double_output)
    module.register_load_state_dict_pre_hook(double_output)
    return module


@pytest.mark.parametrize(
    "make",
    [
        lambda lib: lib.nn.LSTM(4, 5, 2, bidirectional=True, proj_size=3),
        lambda lib: lib.nn.RNN(4, 5, bias=False, nonlinearity="relu"),
        lambda lib: lib.nn.RNNCell(4, 5, nonlinearity="relu"),
        lambda lib: lib.nn.Conv2d(4, 2, (2, 3), padding="same", padding_mode="reflect"),
        lambda lib: lib.nn.Conv2d(4, 2, 3, padding=(1, 2), padding_mode="circular"),
        lambda lib: lib.nn.MultiheadAttention(4, 2, add_bias_kv=True, batch_first=True),
        lambda lib: lib.nn.TransformerEncoderLayer(4, 2, 8, activation=lib.nn.functional.gelu, batch_first=True),
        lambda lib: lib.nn.TransformerEncoderLayer(4, 2, 8, activation=lib.tanh),
        lambda lib: lib.nn.TransformerEncoderLayer(4, 2, 8, activation=lib.Tensor.sigmoid),
        lambda lib: lib.nn.TransformerEncoderLayer(4, 2, 8, activation=lib.special.erf),
        lambda lib: lib.nn.TransformerEncoderLayer(4, 2, activation=functools.partial(lib.nn.functional.elu, alpha=2)),
        lambda lib: lib.nn.Sequential(lib.nn.Linear(4, 4), lib.nn.BatchNorm1d(4), lib.nn.Sequential(lib.nn.ReLU())),
        lambda lib: lib.nn.utils.weight_norm(lib.nn.Linear(4, 4), dim=None),
        lambda lib: lib.nn.utils.spectral_norm(lib.nn.Linear(4, 4)),
        hooked,
    ],
)
def test_options_functions_and_hooks(make):
    assert check_both_ways(make)


def test_a_module_in_the_legacy_layout():
    theirs = torch.nn.Sequential(torch.nn.Linear(4, 4))
    ours = loaded(torch_saved(theirs, "legacy"))
    np.testing.assert_allclose(result(gradpy, ours, INPUTS[0]), result(torch, theirs, INPUTS[0]), 1e-5, 1e-6)


def test_pytorch_allows_layers_by_their_own_paths():
    kinds = [getattr(torch.nn, name) for name in LAYERS]
    with torch.serialization.safe_globals(kinds):
        assert in_pytorch([getattr(gradpy.nn, name) for name in LAYERS], weights_only=True) == kinds
        assert in_pytorch(gradpy.nn.Linear(2, 3), weights_only=True).out_features == 3


@formats
def test_hooks_and_handles_still_work(save):
    module = loaded(written(save, hooked(gradpy)), weights_only=False)
    doubled = module(gradpy.ones(4))
    module.handle.remove()
    assert gradpy.equal(doubled, 2 * module(gradpy.ones(4)))
    plain = loaded(written(save, gradpy.nn.Identity()))
    plain.register_forward_hook(double_output)
    assert plain(3) == 6


@formats
def test_containers_ties_and_lazy_layers(save, device):
    model = gradpy.nn.ModuleDict({"a": gradpy.nn.Embedding(3, 2), "b": gradpy.nn.Linear(2, 3)})
    model.b.weight, model["c"], model["lazy"] = model.a.weight, model.b, gradpy.nn.LazyLinear(5)
    model.a.parents = [model]
    again = loaded(written(save, model.to(device)))
    assert again.b.weight is again.a.weight and again.c is again.b and again.a.parents[0] is again
    assert again.b.weight.device.type == device and again.b.weight.tolist() == model.b.weight.tolist()
    assert again.lazy(gradpy.ones(7, device=device)).shape == (5,)


@formats
def test_a_compiled_module_is_saved_without_its_plans(save):
    inner, in_place = gradpy.nn.ReLU(), gradpy.nn.ReLU()
    in_place.compile()
    for each in loaded(written(save, [gradpy.compile(inner), in_place])):
        assert type(each) is gradpy.nn.ReLU and "forward" not in vars(each)


@formats
def test_a_parametrized_module_is_refused_as_in_pytorch(save):
    with pytest.raises((TypeError, RuntimeError), match="state_dict"):
        save(gradpy.nn.utils.parametrizations.weight_norm(gradpy.nn.Linear(2, 2)), io.BytesIO())


def train(weight, optimizer, schedule):
    def closure():
        optimizer.zero_grad()
        (loss := (weight - 3).pow(4).sum()).backward()
        return loss

    for _ in range(2):
        optimizer.step(closure)
        schedule.step(*[1.0] * ("Plateau" in type(schedule).__name__))
    return [*weight.flatten().tolist(), optimizer.param_groups[0]["lr"]]


@pytest.mark.parametrize(
    ("optimizer", "schedule"), [*((each, "StepLR") for each in OPTIMIZERS), *(("SGD", each) for each in SCHEDULES)]
)
def test_training_goes_on(optimizer, schedule):
    def started(lib):
        weight = lib.nn.Parameter(lib.tensor([[2.0, 2.5], [3.5, 4.0]]))
        made = getattr(lib.optim, optimizer)([weight], lr=0.01)
        train(*(parts := (weight, made, scheduler(lib, schedule, made))))
        return parts

    theirs, ours = started(torch), started(gradpy)
    copies = [
        loaded(data) for data in (torch_saved(theirs), *(written(s, ours) for s in (gradpy.save, torch_writer.save)))
    ]
    if optimizer != "LBFGS":  # PyTorch cannot step one that it has loaded, even from its own file
        copies.append(in_pytorch(ours))
    expected = train(*theirs)
    for parts in copies:
        np.testing.assert_allclose(train(*parts), expected, 1e-2 if optimizer == "Muon" else 1e-4)
