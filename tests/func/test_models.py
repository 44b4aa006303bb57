"""What transforms are used for, beside PyTorch."""

import copy
import itertools

import pytest

import gradpy
import gradpy.nn.functional as F
from gradpy import func, nn
from gradpy.testing import assert_close


def mlp(t, *sizes):
    layers = [each for pair in itertools.pairwise(sizes) for each in (t.nn.Linear(*pair), t.nn.Tanh())]
    return t.randomized(t.nn.Sequential(*layers[:-1]))


def detached(model):
    return {name: each.detach() for name, each in model.named_parameters()}


def first(result):
    return result[0] if isinstance(result, tuple) else result


def images(nn, *middle):
    return nn.Sequential(nn.Conv2d(2, 4, 3, padding=1), *middle, nn.Flatten(), nn.LazyLinear(3))


MODELS = {
    "cnn": (lambda: images(nn, nn.ReLU(True), nn.MaxPool2d(2), nn.Conv2d(4, 4, 2, groups=2)), (2, 6, 6)),
    "norms": (lambda: images(nn, nn.GroupNorm(2, 4), nn.SiLU(), nn.InstanceNorm2d(4, affine=True)), (2, 4, 4)),
    "frozen batch norm": (lambda: images(nn, nn.BatchNorm2d(4), nn.AdaptiveAvgPool2d(2)).eval(), (2, 4, 4)),
    "batch norm": (lambda: func.replace_all_batch_norm_modules_(images(nn, nn.BatchNorm2d(4))), (2, 4, 4)),
    "decoder": (lambda: images(nn, nn.ConvTranspose2d(4, 2, 2, 2), nn.Upsample(3, mode="bilinear")), (2, 3, 3)),
    "conv1d": (lambda: nn.Conv1d(2, 3, 3, 2, 1, padding_mode="reflect"), (2, 7)),
    "conv3d": (lambda: nn.Sequential(nn.Conv3d(1, 2, 2), nn.MaxPool3d(2)), (1, 3, 3, 3)),
    "transformer": (lambda: nn.TransformerEncoderLayer(8, 2, 8, 0.0, "gelu", batch_first=True), (3, 8)),
    "lstm": (lambda: nn.LSTM(3, 4, batch_first=True, bidirectional=True), (2, 3)),
    "gru": (lambda: nn.GRU(3, 4, batch_first=True), (3, 3)),
    "embedding": (lambda: nn.Sequential(nn.Embedding(5, 4, padding_idx=1), nn.RMSNorm(4), nn.PReLU()), None),
    "embedding bag": (lambda: nn.EmbeddingBag(5, 4), None),
    "weight norm": (lambda: nn.utils.parametrizations.weight_norm(nn.Linear(3, 2)), (3,)),
    "orthogonal": (lambda: nn.utils.parametrizations.orthogonal(nn.Linear(3, 3)), (3,)),
}


def built(name):
    make, shape = MODELS[name]
    model, x = make(), gradpy.randn(3, *shape) if shape else gradpy.randint(5, (3, 6))
    model(x)
    return model, x


def loss_of(model):
    return lambda parameters, x: first(func.functional_call(model, parameters, x[None])).sin().sum()


def stacked(rows):
    return {name: gradpy.stack([row[name] for row in rows]) for name in rows[0]}


def by_backward(model, parameters, x):
    leaves = {name: each.detach().requires_grad_() for name, each in parameters.items()}
    return dict(zip(leaves, gradpy.autograd.grad(loss_of(model)(leaves, x), list(leaves.values()))))


def also_on_gpu(*names):
    cases = [*((name, "cpu") for name in MODELS), *((name, "gpu") for name in names)]
    return pytest.mark.parametrize(("name", "device"), cases, indirect=["device"])


@also_on_gpu("cnn")
def test_per_sample_gradients(device, name):
    model, x = built(name)
    got = func.vmap(func.grad(loss_of(model)), (None, 0))(detached(model), x)
    assert_close(got, stacked([by_backward(model, detached(model), each) for each in x]), rtol=1e-3, atol=1e-4)


@also_on_gpu("conv1d")
def test_training_through_vmap(device, name):
    model, x = built(name)
    members = [{key: each * scale for key, each in detached(model).items()} for scale in (1, 0.9)]
    losses = func.vmap(func.vmap(loss_of(model), (None, 0)), (0, None))
    got = func.grad(lambda parameters: losses(parameters, x).sum())(stacked(members))
    want = stacked([stacked([by_backward(model, member, each) for each in x]) for member in members])
    assert_close(got, {key: each.sum(1) for key, each in want.items()}, rtol=1e-3, atol=1e-4)


@also_on_gpu("cnn")
def test_hessian_vector_products(device, name):
    model, x = built(name)
    parameters, gradient = detached(model), lambda parameters: func.grad(loss_of(model))(parameters, x[0])
    direction = {key: gradpy.randn_like(each) for key, each in parameters.items()}
    forward = func.jvp(gradient, (parameters,), (direction,))[1]
    assert_close(forward, func.vjp(gradient, parameters)[1](direction)[0], rtol=1e-3, atol=1e-3)


def test_launches_do_not_grow_with_the_samples(launches, gpu):
    layers = [nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(16, 32, 3, padding=1), nn.ReLU()]
    model = nn.Sequential(*layers, nn.MaxPool2d(2), nn.Flatten(), nn.Linear(32 * 7 * 7, 10), nn.LogSoftmax(1))
    gradient = func.grad(lambda parameters, x, y: F.nll_loss(func.functional_call(model, parameters, x[None]), y[None]))

    def count(size):
        x, y = gradpy.randn(size, 1, 28, 28), gradpy.randint(10, (size,))
        return launches(lambda: func.vmap(gradient, (None, 0, 0))(detached(model), x, y))

    many, few = count(64), count(8)
    assert many == few if gpu.limits.software else many <= few  # hardware splits a sum to fill idle cores


def test_an_ensemble_trains(agree):
    def run(t):
        f, nn = t.lib.func, t.nn
        models = [t.randomized(nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Linear(4, 2))) for _ in range(3)]
        parameters, buffers = f.stack_module_state(models)
        base, optimizer = copy.deepcopy(models[0]).to("meta"), t.lib.optim.SGD(parameters.values(), 0.1, 0.9)
        for _ in range(2):
            optimizer.zero_grad()
            y = f.vmap(lambda p, b, x: f.functional_call(base, (p, b), (x,)), (0, 0, None))(
                parameters, buffers, t.randn(5, 3)
            )
            y.square().mean().backward()
            optimizer.step()
        return parameters, buffers

    agree(run)


def test_shared_running_statistics_cannot_be_updated(both_raise):
    both_raise(lambda t: t.lib.vmap(t.nn.BatchNorm1d(2))(t.randn(3, 4, 2)))


def test_maml(agree):
    def run(t):
        f, model = t.lib.func, mlp(t, 1, 4, 1)

        def loss(parameters, x):
            return t.F.mse_loss(f.functional_call(model, parameters, x), x.sin())

        def adapted(support, query):
            parameters = dict(model.named_parameters())
            for _ in range(2):
                grads = f.grad(loss)(parameters, support)
                parameters = {name: each - 0.1 * grads[name] for name, each in parameters.items()}
            return loss(parameters, query)

        f.vmap(adapted)(t.randn(3, 5, 1), t.randn(3, 2, 1)).mean().backward()
        return [each.grad for each in model.parameters()]

    agree(run)


def test_neural_tangent_kernel(agree):
    def run(t):
        f, model, x = t.lib.func, mlp(t, 3, 4, 2), t.randn(3, 3)
        parameters, call = detached(model), lambda parameters, x: f.functional_call(model, parameters, x)

        def entry(a, b):
            y, pull_back = f.vjp(lambda p: call(p, a), parameters)
            return f.vmap(lambda unit: f.jvp(lambda p: call(p, b), (parameters,), pull_back(unit))[1])(
                t.lib.eye(len(y))
            )

        return f.vmap(f.jacrev(call), (None, 0))(parameters, x), f.vmap(f.vmap(entry, (None, 0)), (0, None))(x, x[:2])

    agree(run)


def test_physics_informed_network(agree):
    def run(t):
        f, model, x = t.lib.func, mlp(t, 2, 4, 4, 1), t.randn(5, 2)
        laplacians = f.vmap(lambda x: f.hessian(model)(x)[0].trace() + f.jacfwd(f.jacfwd(model))(x)[0, 0, 1])(x)
        return t.gradients(laplacians, list(model.parameters())[:-1])

    agree(run)


def definite(lib, a):
    return a @ a.T + lib.eye(3)


MATRIX_FUNCTIONS = {
    "solve": lambda lib, a: lib.linalg.solve(definite(lib, a), a[0]),
    "cholesky": lambda lib, a: lib.linalg.cholesky(definite(lib, a)),
    "logdet": lambda lib, a: definite(lib, a).logdet(),
    "det": lambda lib, a: a.det(),
    "inv": lambda lib, a: definite(lib, a).inverse(),
    "eigh": lambda lib, a: lib.linalg.eigh(a + a.T).eigenvectors.square(),
    "eigvals": lambda lib, a: lib.linalg.eigvals(a).abs().sum(),
    "svd": lambda lib, a: lib.linalg.svd(a[:2], full_matrices=False).Vh.square(),
    "qr": lambda lib, a: lib.linalg.qr(a).R.square(),
    "pinv": lambda lib, a: lib.linalg.pinv(a[:2]),
    "matrix_exp": lambda lib, a: a.matrix_exp(),
    "fft": lambda lib, a: lib.fft.irfft2(lib.fft.rfft2(a).sin() * 1j, a.shape),
    "complex": lambda lib, a: ((z := lib.complex(a, a.T)) @ z.mH.exp()).imag,
    "triangular": lambda lib, a: lib.linalg.solve_triangular(definite(lib, a).triu(), a, upper=True),
    "normal": lambda lib, a: lib.distributions.MultivariateNormal(a[0], definite(lib, a)).log_prob(a[1]),
}


@pytest.mark.parametrize("name", MATRIX_FUNCTIONS)
def test_second_derivatives_of_matrix_functions(name):
    def f(a):
        return MATRIX_FUNCTIONS[name](gradpy, a).sin().sum()

    x = gradpy.randn(2, 3, 3, dtype=gradpy.float64) / 2
    want = gradpy.stack([gradpy.autograd.functional.hessian(f, each) for each in x])
    for outer, inner in (func.jacfwd, func.jacrev), (func.jacfwd, func.jacfwd), (func.jacrev, func.jacfwd):
        assert_close(func.vmap(outer(inner(f)))(x), want)


def test_autocast():
    model, x = built("transformer")
    with gradpy.autocast("cpu", gradpy.bfloat16):
        got = func.vmap(func.grad(loss_of(model)), (None, 0))(detached(model), x)
        want = stacked([by_backward(model, detached(model), each) for each in x])
        y, tangent = func.jvp(model.linear1, (x,), (x,))
        weight = model.linear1.weight
        slopes = [func.jvp(lambda w: F.linear(x, w), (weight,), (weight * n,))[1] for n in (1, 2)]
    assert_close(got, want, rtol=0.05, atol=0.05)
    assert y.dtype == tangent.dtype == gradpy.bfloat16
    assert_close(slopes[0] * 2, slopes[1])


def test_functional_call(agree):
    def run(t):
        model, call = mlp(t, 2, 2, 2), t.lib.func.functional_call
        model[2].weight, x, w = model[0].weight, t.randn(2), t.randn(2, 2)
        tied, apart = (call(model, {"0.weight": w}, x, tie_weights=tie) for tie in (True, False))
        named = call(model, [{"0.bias": x}, {"2.bias": None}], (), {"input": x})
        return tied, apart, named, model(x), model[2].weight is model[0].weight

    agree(run)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda f, m, x: f.functional_call(m, {"bias": x}, x, strict=True),
        lambda f, m, x: f.functional_call(m, [{"bias": x}, {"bias": x}], x),
        lambda f, m, x: f.functional_call(m, {"bias": 1.0}, x),
        lambda f, m, x: f.functional_call(m, {"absent.bias": x}, x),
        lambda f, m, x: f.functional_call(m, [x], x),
        lambda f, m, x: f.functional_call(m, m.parameters(), x),
        lambda f, m, x: f.functional_call(m, {"weight": x[None, None]}, x),
        lambda f, m, x: f.stack_module_state([]),
        lambda f, m, x: f.stack_module_state([m, copy.deepcopy(m).eval()]),
    ],
)
def test_misuse_leaves_the_module_whole(both_raise, misuse):
    def run(t):
        model = t.nn.Linear(2, 2)
        before = list(model.parameters())
        try:
            misuse(t.lib.func, model, t.randn(2))
        finally:
            assert list(map(id, model.parameters())) == list(map(id, before))

    both_raise(run)
