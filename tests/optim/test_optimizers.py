import copy
import io
import pickle

import numpy as np
import pytest
import torch

import gradpy
from gradpy.backends.gpu.kernels import pointwise
from gradpy.optim import SGD, Adam, AdamW, Optimizer

SHAPES = [(4, 3), (5,), (), (0, 2)]
CASES = [
    ("SGD", {}),
    ("SGD", {"weight_decay": 0.1, "maximize": True}),
    ("SGD", {"momentum": 0.9, "dampening": 0.3, "foreach": True}),
    ("SGD", {"momentum": 0.8, "nesterov": True, "weight_decay": 0.1, "maximize": True}),
    ("Adam", {}),
    ("Adam", {"betas": (0.0, 0.5), "eps": 1e-2, "amsgrad": True}),
    ("Adam", {"weight_decay": 0.1, "maximize": True, "fused": False}),
    ("Adam", {"weight_decay": 0.1, "decoupled_weight_decay": True}),
    ("AdamW", {}),
    ("AdamW", {"weight_decay": 0.3, "betas": (0.8, 0.7), "amsgrad": True, "maximize": True}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.9, "momentum": 0.5, "centered": True, "weight_decay": 0.1, "maximize": True}),
    ("Adadelta", {"rho": 0.8, "eps": 1e-2, "weight_decay": 0.1}),
    ("Adagrad", {"lr_decay": 0.1, "initial_accumulator_value": 0.5, "maximize": True}),
    ("Adamax", {"betas": (0.8, 0.9), "eps": 1e-2, "weight_decay": 0.1}),
    ("NAdam", {"momentum_decay": 0.5, "weight_decay": 0.1, "decoupled_weight_decay": True}),
    ("RAdam", {"betas": (0.8, 0.9), "eps": 1e-2, "weight_decay": 0.1}),
    ("ASGD", {"lambd": 0.5, "t0": 3, "weight_decay": 0.1}),
    ("Rprop", {"etas": (0.4, 1.5), "step_sizes": (1e-3, 0.06), "maximize": True}),
]
every_case = pytest.mark.parametrize(("name", "options"), CASES, ids=str)


def make(lib, name, options, dtype="float32"):
    rng = np.random.default_rng(0)
    params = [lib.tensor(np.asarray(rng.normal(size=shape), dtype), requires_grad=True) for shape in SHAPES]
    groups = [{"params": params[:1], "lr": 0.05}, {"params": params[1:]}]
    return params, getattr(lib.optim, name)(groups, lr=0.01, **options)


def train(lib, params, optimizer, steps):
    for step in steps:
        rng = np.random.default_rng(step)
        optimizer.zero_grad()
        for i, param in enumerate(params):
            target = lib.tensor(np.asarray(rng.normal(size=param.shape), "float32")).to(param)
            if (step + i) % 5:  # some parameters miss some steps, the first one included
                ((param - target) ** 2).sum().backward()
        optimizer.step()


def assert_close(ours, theirs, tolerance=2e-6):
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a.tolist(), b.tolist(), rtol=tolerance, atol=tolerance)


def leaf():
    return gradpy.ones(2, requires_grad=True)


@every_case
def test_twenty_steps_follow_pytorch(device, name, options):
    results = []
    for lib in gradpy, torch:
        params, optimizer = make(lib, name, options)
        train(lib, params, optimizer, range(20))
        results.append((params, optimizer.state_dict()))
    (params, ours), (expected, theirs) = results
    assert_close(params, expected)
    assert ours["param_groups"] == theirs["param_groups"]
    assert ours["state"].keys() == theirs["state"].keys()
    for number, state in theirs["state"].items():
        assert ours["state"][number].keys() == state.keys()
        assert_close([ours["state"][number][key] for key in state], state.values(), 1e-5)


@pytest.mark.parametrize("name", sorted({name for name, _ in CASES}))
def test_defaults_are_pytorchs(name):
    ours, theirs = (getattr(lib.optim, name)([lib.ones(1)]) for lib in (gradpy, torch))
    assert repr(ours) == repr(theirs)


@pytest.mark.parametrize(
    ("name", "options"), [*CASES, ("RMSprop", {"momentum": 0.5}), ("RMSprop", {"centered": True})], ids=str
)
def test_float64_keeps_its_precision(name, options):
    with gradpy.device("cpu"):
        ours, theirs = make(gradpy, name, options, "float64"), make(torch, name, options, "float64")
        train(gradpy, *ours, range(10))
    train(torch, *theirs, range(10))
    assert_close(ours[0], theirs[0], 1e-13)


@every_case
def test_a_step_is_at_most_one_launch_a_parameter_and_neither_reads_nor_compiles(gpu, monkeypatch, name, options):
    params = [gradpy.randn(4, 3, requires_grad=True) for _ in range(3)]
    optimizer = getattr(gradpy.optim, name)(params, **options)
    for param in params:
        param.grad = gradpy.randn(4, 3)
    optimizer.step()
    optimizer.load_state_dict(optimizer.state_dict())
    optimizer.param_groups[0]["lr"] = 0.123
    launches, plans = gpu.stream.launches, pointwise._plans.cache_info().misses
    monkeypatch.setattr(type(gpu), "download", lambda *args: pytest.fail("the step read from the GPU"))
    optimizer.step()
    assert 1 <= gpu.stream.launches - launches <= 3
    assert pointwise._plans.cache_info().misses == plans


@every_case
def test_a_resumed_run_equals_an_unbroken_one(device, name, options):
    def start():
        params, optimizer = make(gradpy, name, options)
        return params, optimizer, gradpy.optim.lr_scheduler.StepLR(optimizer, 2, 0.7)

    def run(params, optimizer, scheduler, steps):
        for step in steps:
            train(gradpy, params, optimizer, [step])
            scheduler.step()
        return [param.tolist() for param in params]

    params, optimizer, scheduler = first = start()
    run(*first, range(3))
    file = io.BytesIO()
    gradpy.save([params, optimizer.state_dict(), scheduler.state_dict()], file)
    params, *states = gradpy.load(io.BytesIO(file.getvalue()), map_location="gpu")
    second = start()
    for param, saved in zip(second[0], params):
        param.data.copy_(saved.detach())
    for each, state in zip(second[1:], states):
        each.load_state_dict(state)
    assert run(*second, range(3, 7)) == run(*first, range(3, 7))


@every_case
def test_continues_from_pytorchs_state(device, name, options):
    expected, theirs = make(torch, name, options)
    train(torch, expected, theirs, range(4))
    saved = theirs.state_dict()
    saved["state"] = {
        number: {key: gradpy.tensor(value.numpy(), device="cpu") for key, value in state.items()}
        for number, state in saved["state"].items()
    }
    params = [gradpy.tensor(each.detach().numpy(), requires_grad=True) for each in expected]
    ours = getattr(gradpy.optim, name)([{"params": params[:1]}, {"params": params[1:]}])
    ours.load_state_dict(saved)
    train(gradpy, params, ours, range(4, 8))
    train(torch, expected, theirs, range(4, 8))
    assert_close(params, expected)


def test_loaded_state_is_a_copy(device):
    params, source = make(gradpy, "Adam", {})
    train(gradpy, params, source, range(2))
    before = repr(source.state_dict())
    params, target = make(gradpy, "AdamW", {})
    target.load_state_dict(source.state_dict())
    train(gradpy, params, target, range(2))
    assert repr(source.state_dict()) == before
    assert target.param_groups[0]["decoupled_weight_decay"]


@pytest.mark.parametrize("convert", [int, gradpy.Tensor.cuda])
def test_the_step_count_may_be_a_number_or_on_the_gpu(convert):
    param = leaf()
    param.grad = gradpy.ones(2)
    optimizer = Adam([param])
    optimizer.step()
    optimizer.state[param]["step"] = convert(optimizer.state[param]["step"])
    optimizer.step()
    assert optimizer.state[param]["step"].item() == 2


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_trains_on_its_own(device, clone):
    original = make(gradpy, "Adam", {})
    train(gradpy, *original, range(2))
    copied = clone(original)
    for each in original, copied:
        train(gradpy, *each, range(2, 4))
    assert_close(original[0], copied[0], 0)


def test_strided_parameters_and_gradients(device):
    results = []
    for lib in gradpy, torch:
        whole = lib.arange(24.0).reshape(4, 6)
        param = whole.t()[::2].detach().requires_grad_()
        param.grad = lib.tensor([1.0, -2.0, 3.0, 0.0]).expand(3, 4)
        lib.optim.Adam([param], lr=lib.tensor(0.5)).step()
        results.append([whole])
    assert_close(*results)


def test_closure_runs_with_gradients_on(device):
    param = leaf()

    def closure():
        loss = (param * param).sum()
        loss.backward()
        return loss

    with gradpy.no_grad():
        assert SGD([param], lr=0.25).step(closure).item() == 2
    assert param.tolist() == [0.5, 0.5]


def test_backward_notices_a_step_after_the_forward_pass(device):
    param = leaf()
    loss = (param * param).sum()
    loss.backward(retain_graph=True)
    SGD([param]).step()
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()


def test_zero_grad(device):
    used, unused = leaf(), leaf()
    optimizer = SGD([used, unused])
    (used * used).sum().backward(create_graph=True)
    grad = used.grad
    optimizer.zero_grad(set_to_none=False)
    assert used.grad is grad and grad.tolist() == [0, 0] and not grad.requires_grad and unused.grad is None
    optimizer.zero_grad()
    assert used.grad is None


def test_a_users_optimizer(device):
    class Sign(Optimizer):
        def __init__(self, params, lr):
            super().__init__(params, {"lr": lr})

        @gradpy.no_grad()
        def step(self):
            for group in self.param_groups:
                for param in group["params"]:
                    self.state[param].setdefault("seen", []).append(param.grad > 0)
                    param.sub_(param.grad.sign(), alpha=group["lr"])

    a, b = leaf(), leaf()
    optimizer = Sign([a], 0.5)
    optimizer.add_param_group({"params": b, "lr": 2})
    (3 * a - b).sum().backward()
    optimizer.step()
    optimizer.state["calls"] = 1
    optimizer.load_state_dict(optimizer.state_dict())
    assert (a.tolist(), b.tolist()) == ([0.5, 0.5], [3, 3])
    assert optimizer.state[a]["seen"][0].dtype is gradpy.bool and optimizer.state["calls"] == 1


def test_names_and_repr_match_pytorch():
    ours, theirs = (
        lib.optim.AdamW([{"params": [(name, lib.ones(1))]} for name in "ab"], lr=0.5) for lib in (gradpy, torch)
    )
    assert ours.state_dict() == theirs.state_dict()
    assert repr(ours) == repr(theirs)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda o, p: o.SGD(p), TypeError, "iterable"),
        (lambda o, p: o.SGD([]), ValueError, "empty"),
        (lambda o, p: o.SGD([3]), TypeError, "int"),
        (lambda o, p: o.SGD([p * 2]), ValueError, "non-leaf"),
        (lambda o, p: o.SGD([{"params": p}, {"params": p}]), ValueError, "more than one"),
        (lambda o, p: o.SGD([{"params": {p}}]), TypeError, "set"),
        (lambda o, p: o.SGD([{"params": p}, 3]), TypeError, "dict"),
        (lambda o, p: o.SGD([("a", p), p.detach()]), ValueError, "names"),
        (lambda o, p: o.SGD([("a", p)]).add_param_group({"params": p.detach()}), ValueError, "names"),
        (lambda o, p: o.SGD([p], lr=-1), ValueError, "-1"),
        (lambda o, p: o.SGD([p], momentum=-1), ValueError, "momentum"),
        (lambda o, p: o.SGD([p], nesterov=True), ValueError, "Nesterov"),
        (lambda o, p: o.Adam([p], betas=(0.9, 1.0)), ValueError, "beta"),
        (lambda o, p: o.Adam([p], eps=-1), ValueError, "eps"),
        (lambda o, p: o.AdamW([p], weight_decay=-1), ValueError, "weight_decay"),
        (lambda o, p: o.RMSprop([p], alpha=-1), ValueError, "alpha"),
        (lambda o, p: o.Adadelta([p], rho=2), ValueError, "rho"),
        (lambda o, p: o.Adagrad([p], lr_decay=-1), ValueError, "lr_decay"),
        (lambda o, p: o.NAdam([p], momentum_decay=-1), ValueError, "momentum_decay"),
        (lambda o, p: o.SGD([p]).load_state_dict(o.SGD([p, p.detach()]).state_dict()), ValueError, "size"),
    ],
)
def test_bad_arguments_raise_what_pytorch_raises(call, error, message):
    for lib in gradpy, torch:
        with pytest.raises(error, match=message):
            call(lib.optim, lib.ones(2, requires_grad=True))


def test_duplicate_parameters_warn():
    with pytest.warns(UserWarning, match="duplicate"):
        SGD([leaf()] * 2)


def test_differentiable_is_refused():
    with pytest.raises(NotImplementedError, match="differentiable"):
        AdamW([leaf()], differentiable=True)


def test_another_optimizers_state_is_refused():
    params = [gradpy.ones(2, requires_grad=True)]
    with pytest.raises(ValueError, match="not the state of Adam"):
        gradpy.optim.Adam(params).load_state_dict(gradpy.optim.SGD(params, lr=0.1).state_dict())


@pytest.mark.parametrize(
    ("name", "option", "value", "buffer"),
    [("RMSprop", "momentum", 0.5, "momentum_buffer"), ("Adam", "amsgrad", True, "max_exp_avg_sq")],
)
def test_an_option_turned_on_later_starts_its_state_at_zero(name, option, value, buffer):
    def run(lib):
        param = lib.ones(2, device="cpu", requires_grad=True)
        param.grad = lib.tensor([1.0, -2.0], device="cpu")
        optimizer = getattr(lib.optim, name)([param], lr=0.01)
        optimizer.step()
        optimizer.param_groups[0][option] = value
        if lib is torch:  # which would raise KeyError
            optimizer.state[param][buffer] = torch.zeros(2)
        optimizer.step()
        optimizer.step()
        return param.tolist()

    assert run(gradpy) == pytest.approx(run(torch))
