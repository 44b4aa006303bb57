"""`compile` around and inside the transforms of `func`."""

import pytest

import gradpy
import gradpy.nn.functional as F
from gradpy import func, nn
from gradpy.autograd import forward_ad, functional


def filled(x):
    y = gradpy.zeros(2, 3)
    y[0] = x.sin()
    return y


AROUND = {
    "vmap": lambda f: func.vmap(f),
    "chunks": lambda f: func.vmap(f, chunk_size=3),
    "vmap of grad": lambda f: func.vmap(func.grad(lambda x: f(x).sum())),
    "grad of vmap": lambda f: func.grad(lambda x: func.vmap(f)(x).sum()),
    "jvp": lambda f: lambda x: func.jvp(f, (x,), (x.cos(),)),
    "jacrev": lambda f: func.jacrev(f, chunk_size=5),
    "hessian": lambda f: func.vmap(func.hessian(f)),
    "dropout": lambda f: func.vmap(lambda x: F.dropout(f(x)), randomness="different"),
    "same dropout": lambda f: func.vmap(lambda x: F.dropout(f(x)), randomness="same", chunk_size=2),
    "a write": lambda f: func.vmap(lambda x: f(filled(x))),
    "a write to the input": lambda f: lambda x: func.vmap(lambda x: f(x.mul_(2)))(x.clone()),
    "functional": lambda f: lambda x: functional.jacobian(f, x, vectorize=True),
}


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize(
    ("name", "device"),
    [*((name, "cpu") for name in AROUND), ("vmap of grad", "gpu"), ("a write", "gpu")],
    indirect=["device"],
)
def test_around(same_as_eager, device, name, training):
    def script(compile):
        model, options = nn.Linear(3, 2).requires_grad_(training), {"scale": 1.0}
        function = compile(AROUND[name](lambda x: model(x).tanh_() * options["scale"]))
        data = gradpy.randn(6, 4, 3)
        for step, x in enumerate(data):
            options["scale"] = 1.0 + step // 3
            model.weight.data.mul_(0.9)
            yield (y := function(x))
            if (y := y[1] if name == "jvp" else y).requires_grad:
                yield gradpy.autograd.grad(y.square().sum(), model.weight)

    assert same_as_eager(script) >= 3


@pytest.mark.parametrize("name", AROUND)
def test_inside(same_as_eager, on_cpu, name):
    def script(compile):
        model = nn.Linear(3, 2)
        inner = compile(lambda x: model(x).tanh())
        for x in gradpy.randn(3, 4, 3):
            yield inner(x), AROUND[name](inner)(x)

    assert same_as_eager(script) >= 2


def test_inside_grad_it_replays(same_as_eager, on_cpu):
    def script(compile):
        loss = compile(lambda w, x: (x @ w).tanh().square().sum())
        for _ in range(3):
            w, x = gradpy.randn(3), gradpy.randn(4, 3)
            yield func.grad(loss)(w, x), func.jacrev(func.grad(loss))(w, x)
            yield func.jvp(func.vjp(loss, w, x)[1], (w[0],), (w[1],))

    assert same_as_eager(script) >= 4


def test_a_step_with_clipped_per_sample_gradients(same_as_eager):
    def script(compile):
        model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8, 3))
        optimizer = gradpy.optim.SGD(model.parameters(), 0.1)

        def loss(parameters, x, y):
            return F.cross_entropy(func.functional_call(model, parameters, x[None]), y[None])

        @compile
        def step(x, y):
            parameters = {name: each.detach() for name, each in model.named_parameters()}
            grads, losses = func.vmap(func.grad_and_value(loss), (None, 0, 0))(parameters, x, y)
            for name, each in model.named_parameters():
                each.grad = grads[name].clamp(-0.1, 0.1).mean(0)
            optimizer.step()
            return losses

        for _ in range(5):
            yield step(gradpy.randn(4, 1, 6, 6), gradpy.randint(3, (4,)))
        yield model.state_dict()

    assert same_as_eager(script) >= 3


def test_an_ensemble(same_as_eager, on_cpu):
    def script(compile):
        models = [nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2)) for _ in range(2)]
        state = func.stack_module_state(models)
        ensemble = compile(func.vmap(lambda state, x: func.functional_call(models[0], state, x), (0, None)))
        for _ in range(4):
            ensemble(state, gradpy.randn(4, 3)).sin().sum().backward()
        yield state, [each.grad for each in state[0].values()]

    assert same_as_eager(script) >= 2


def test_the_backward_pass_of_a_vmap_is_replayed_too(device):
    weight = gradpy.ones(3, requires_grad=True)
    mapped = gradpy.compile(func.vmap(lambda x: (x * weight).sin().exp()))
    for x in gradpy.randn(4, 2, 3):
        y = mapped(x)
        (grad,) = gradpy.autograd.grad(y.sum(), weight)
        gradpy.testing.assert_close(grad, (x * x.cos() * x.sin().exp()).sum(0))
    assert [plan.replays for plan in y.grad_fn.section.plans] == [2]


def test_a_dual_argument_is_not_replayed(same_as_eager):
    def script(compile):
        sine, x = compile(lambda x: x.sin()), gradpy.randn(3)
        yield sine(x), sine(x)
        with forward_ad.dual_level():
            yield tuple(forward_ad.unpack_dual(sine(forward_ad.make_dual(x, x))))

    assert same_as_eager(script) == 1
