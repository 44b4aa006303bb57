"""`grad`, `vjp`, `jvp` and the Jacobians, alone and nested."""

import itertools

import pytest

import gradpy
from gradpy import func
from gradpy.testing import assert_close
from gradpy.utils.checkpoint import checkpoint


def smooth(x):
    return (x.sin() * x.flip(0)).softmax(0) * x.square().sum().sqrt()


def two(a, b):
    return {"p": a * b.sum(), "q": (b.exp(), a.sum())}


CALLS = {
    "argnums": lambda f, r: f.grad(lambda a, b, c, k: (a * b * c).sum() * k, (-1, 0))(r(2), r(2), r(3, 2), k=2),
    "argnums of one": lambda f, r: f.grad(lambda a, b: (a * b).sum(), (1,))(2, r(2)),
    "tree": lambda f, r: f.grad(lambda p: (p["a"] * p["b"][0]).sum())({"a": r(2), "b": [r(2), r(3)]}),
    "aux": lambda f, r: f.grad(lambda a: (a.prod(), {"k": a * 2, "i": a.argmax()}), has_aux=True)(r(3)),
    "grad_and_value": lambda f, r: f.grad_and_value(lambda a: (a.prod(), a.cos()), has_aux=True)(r(3)),
    "constant": lambda f, r: f.grad(lambda a: a.new_ones(()))(r(3)),
    "identity": lambda f, r: (f.grad(lambda a: a)(r()), f.jacrev(lambda a: a)(r(2)), f.jacfwd(lambda a: a)(r(2))),
    "one tensor twice": lambda f, r: f.grad(lambda a, b: (a * b.sin()).sum(), (0, 1))(*[r(2)] * 2),
    "one dual twice": lambda f, r: f.jvp(lambda a, b: a * b.sin(), (r(2),) * 2, (r(2), r(2))),
    "views of one tensor": lambda f, r: f.jvp(lambda a, b: a * b.sin(), r(2, 3).unbind(), r(2, 3).unbind()),
    "vjp": lambda f, r: f.vjp(two, r(2), r(3))[1]({"p": r(2), "q": (r(3), r())}),
    "jvp": lambda f, r: f.jvp(two, (r(2), r(3)), (r(2), r(3))),
    "jvp with aux": lambda f, r: f.jvp(lambda a: (a.sin(), a * 2), (r(2),), (r(2),), has_aux=True),
    "jvp of an expanded": lambda f, r: f.jvp(lambda a: a.sum(0).sin(), (r(2, 3),), (r(3).expand(2, 3),)),
    "jvp of a transposed": lambda f, r: f.jvp(lambda a: a[1:].flatten().sin(), (r(2, 3).T,), (r(3, 2),)),
    "jvp of integers": lambda f, r: f.jvp(lambda a: a.max(0), (r(2, 3),), (r(2, 3),)),
    "jacrev": lambda f, r: f.jacrev(two, (0, 1))(r(2), r(3)),
    "jacfwd": lambda f, r: f.jacfwd(two, (1, 0))(r(2), r(3)),
    "jacrev in chunks": lambda f, r: [f.jacrev(two, (0, 1), chunk_size=n)(r(2), r(3)) for n in (1, 4)],
    "jacrev with aux": lambda f, r: f.jacrev(lambda a: (a.sin(), [a + 1]), has_aux=True)(r(2)),
    "jacfwd with aux": lambda f, r: f.jacfwd(lambda a: (a.sin(), [a + 1]), has_aux=True)(r(2)),
    "jacfwd of integers": lambda f, r: f.jacfwd(lambda a: a.max(0))(r(2)),
    "empty input": lambda f, r: [j(two, (0, 1))(r(2), r(0)) for j in (f.jacrev, f.jacfwd)],
    "hessian of a tree": lambda f, r: f.hessian(lambda p: (p[0].sin() * p[1].sum() ** 2).sum())([r(2), r(1, 2)]),
    "hessian of a linear": lambda f, r: f.hessian(lambda a: a.sum())(r(2)),
    "hessian with argnums": lambda f, r: f.hessian(lambda a, b: (a * b).sin(), (0, 1))(r(2), r(2)),
    "grad of vmap": lambda f, r: f.grad(lambda a, w: f.vmap(lambda x: (x @ w).sin())(a).sum(), (0, 1))(
        r(4, 3), r(3, 2)
    ),
    "detach": lambda f, r: f.hessian(lambda a: (a * a.detach()).sin().sum())(r(2)),
    "complex grad": lambda f, r: f.grad(lambda z: (z * z.exp()).abs().sum())(r(2) + 1j * r(2)),
    "complex jvp": lambda f, r: f.jvp(lambda z: (z * z.conj().exp(), z.imag), (r(2) + 1j * r(2),), (r(2) * 1j,)),
    "linearize": lambda f, r: f.linearize(smooth, r(3))[1](r(3)),
}


@pytest.mark.parametrize("name", CALLS)
def test_calls(agree, name):
    agree(lambda t: CALLS[name](t.lib.func, t.randn))


def batched(f):
    return lambda x: func.vmap(f, 1, -1)(gradpy.stack([x, x * 0.5], 1))


def looped(f):
    return lambda x: gradpy.stack([f(x), f(x * 0.5)], -1)


def by_differences(f):
    steps = 1e-3 * gradpy.eye(2, dtype=gradpy.float64)
    return lambda x: gradpy.stack([(f(x + each) - f(x - each)) / 2e-3 for each in steps], -1)


PLAIN = {func.jacrev: by_differences, func.jacfwd: by_differences, batched: looped}


@pytest.mark.parametrize(
    "order", list(itertools.product(PLAIN, repeat=3)), ids=lambda x: " ".join(f.__name__ for f in x)
)
def test_every_nesting(order):
    def start(x):
        y = (x[:, None] * x).sin()
        y[0].mul_(x)
        return smooth(y @ x)

    got = want = start
    for transform in order:
        got, want = transform(got), PLAIN[transform](want)
    x = gradpy.tensor([0.7, -0.4], dtype=gradpy.float64)
    assert_close(got(x), want(x), rtol=1e-3, atol=1e-3)


def forward(f):
    return lambda x: func.jvp(f, (x,), (gradpy.ones_like(x),))[1]


@pytest.mark.parametrize(("outer", "inner"), list(itertools.product([func.grad, forward], repeat=2)))
def test_perturbations_are_not_confused(outer, inner):
    one = gradpy.tensor(1.0)
    assert outer(lambda x: x * inner(lambda y: x + y)(one))(one).item() == 1
    assert outer(lambda x: x * inner(lambda y: x * y)(x))(one * 3).item() == 6
    assert outer(lambda x: inner(lambda y: x * y * y)(x))(one * 3).item() == 12
    assert outer(lambda x: inner(lambda y: x)(x) + x)(one).item() == 1


@pytest.mark.parametrize("outer", ["grad", "jacfwd"])
def test_no_grad(agree, outer):
    def run(t):
        def partly(x):
            with t.lib.no_grad():
                frozen = x**2
            return (x * frozen).sum()

        x, transform = t.randn(3, grad=True), getattr(t.lib.func, outer)
        with t.lib.no_grad():
            under = transform(lambda x: t.lib.func.grad(lambda y: (y**3).sum())(x).sum())(x)
        return transform(partly)(x), under, under.requires_grad, x.grad

    agree(run)


def test_inference_mode():
    with gradpy.inference_mode():
        x = gradpy.randn(3)
        assert_close(func.vmap(func.grad(gradpy.sin))(x), x.cos())


def test_results_have_a_history_only_if_something_outside_needs_it(agree):
    def run(t):
        f, x, w = t.lib.func, t.randn(3), t.randn(3, grad=True)
        plain = [*f.grad_and_value(lambda x: x.sin().sum())(x), f.jacrev(smooth)(x), f.hessian(smooth)(x)]
        plain += [f.grad(lambda x: f.grad(lambda y: (x * y).sin().sum())(x.detach()).sum())(x)]
        plain += [f.jacrev(f.jacfwd(lambda x: x.diag().inverse()))(x)]
        linked = [f.grad(lambda x: (x * w).sin().sum())(x), f.hessian(smooth)(w), f.jvp(smooth, (x,), (w,))[1]]
        return [each.requires_grad for each in plain], [t.gradients(each, [w]) for each in linked], w.grad

    agree(run)


def test_aux_can_be_differentiated_from_outside(agree):
    def run(t):
        def f(x):
            hidden = x.exp()
            return hidden.sum(), hidden * w

        w = t.randn(3, grad=True)
        t.lib.func.grad(f, has_aux=True)(t.randn(3))[1].sum().backward()
        return w.grad

    agree(run)


def test_pulling_back_later(agree):
    def run(t):
        f = t.lib.func
        _, pull_back = f.vjp(smooth, t.randn(3))
        again = f.jvp(pull_back, (t.randn(3),), (t.randn(3),))
        return again, f.vmap(pull_back)(t.randn(2, 3)), f.grad(lambda v: pull_back(v)[0].square().sum())(t.randn(3))

    agree(run)


def test_a_write_to_the_input(agree):
    def run(t):
        x, direction = t.randn(3), t.randn(3)
        return t.lib.func.jvp(lambda x: x.mul_(x.cos()) + 1, (x,), (direction,)), x

    agree(run)


def test_forward_over_reverse_mode_through_a_write():
    x = gradpy.tensor(2.0)
    assert forward(func.grad(lambda x: x.clone().pow_(3)))(x).item() == 12


@pytest.mark.parametrize(
    "transform",
    [
        lambda f: func.vmap(func.grad(lambda x: f(x).sum()), randomness="different"),
        lambda f: func.grad(lambda x: func.vmap(f, randomness="different")(x).sum()),
        lambda f: func.grad(lambda x: func.vmap(f, randomness="same")(x).sum()),
        lambda f: func.grad(lambda x: forward(f)(x).sum()),
        lambda f: forward(func.grad(lambda x: f(x).sum())),
        lambda f: func.jacrev(f),
        lambda f: func.jacfwd(func.jacrev(f), randomness="same"),
        lambda f: func.jacrev(func.jacfwd(f, randomness="same")),
        lambda f: func.jacrev(func.jacrev(f)),
    ],
)
def test_checkpoint(transform):
    def block(x):
        y = gradpy.zeros(x.shape).add_(gradpy.nn.functional.dropout(x.sin(), 0.5))
        return y.exp() * x

    x, found = gradpy.randn(3, 4), []
    for function in block, lambda x: checkpoint(block, x, use_reentrant=False):
        gradpy.manual_seed(1)
        found.append(transform(function)(x))
    assert_close(*found)


def test_saved_tensors_hooks_lose_no_tangent():
    with gradpy.autograd.graph.saved_tensors_hooks(lambda x: x.detach().clone(), lambda x: x):
        assert func.hessian(lambda x: x**3)(gradpy.tensor(1.0)).item() == 6


def test_linearize_repeats_the_random_numbers():
    ones = gradpy.ones(32)
    y, push_forward = func.linearize(gradpy.nn.functional.dropout, ones)
    assert push_forward(ones).equal(y) and not gradpy.nn.functional.dropout(ones).equal(y)


def test_anomaly_detection_sees_every_sample():
    slopes = func.vmap(func.grad(gradpy.sqrt))
    with gradpy.autograd.detect_anomaly():
        assert slopes(gradpy.tensor([1.0, 4.0])).tolist() == [0.5, 0.25]
        with pytest.raises(RuntimeError, match=r"(?i)sqrt"):
            slopes(gradpy.tensor([1.0, -4.0]))


def test_forward_mode_through_ops_that_work_in_chunks():
    def loss(x, options=None):
        return gradpy.nn.functional.linear_cross_entropy(x, weight, gradpy.tensor([0, 2]), options=options)

    x, weight = gradpy.randn(2, 1), gradpy.randn(3, 1)
    assert_close(func.jacfwd(loss)(x, gradpy.nn.LinearCrossEntropyOptions()), func.grad(loss)(x))


def test_chunks_bound_the_memory_of_a_jacobian(launches):
    x = gradpy.ones(())
    spread = gradpy.ones(2048)
    gradpy.cuda.reset_peak_memory_stats()
    before = gradpy.cuda.memory_allocated()
    assert func.jacrev(lambda x: x * spread, chunk_size=256)(x).equal(spread)
    assert gradpy.cuda.max_memory_allocated() - before < 2048 * 2048 * 4 / 2


MISUSES = {
    "not a number": lambda f, r: f.grad(lambda a: a)(r(2)),
    "one element": lambda f, r: f.grad(lambda a: a)(r(1)),
    "a tuple": lambda f, r: f.grad(lambda a: (a, a))(r()),
    "a float": lambda f, r: f.grad(lambda a: 1.0)(r()),
    "complex result": lambda f, r: f.grad(lambda a: a * 1j)(r()),
    "integer input": lambda f, r: f.grad(lambda a: a * 1.0)(r().long()),
    "float input": lambda f, r: f.grad(lambda a: a)(1.0),
    "argnums out of range": lambda f, r: f.grad(lambda a: a, 1)(r()),
    "argnums twice": lambda f, r: f.grad(lambda a: a, (0, -1))(r()),
    "argnums empty": lambda f, r: f.grad(lambda a: a, ())(r()),
    "argnums as a list": lambda f, r: f.grad(lambda a: a, [0])(r()),
    "no aux": lambda f, r: f.grad(lambda a: a, has_aux=True)(r()),
    "write to the input": lambda f, r: f.grad(lambda a: a.mul_(2))(r()),
    "write to a tracked input": lambda f, r: f.grad(lambda a: a.mul_(2))(r(grad=True) * 1),
    "cotangent's shape": lambda f, r: f.vjp(smooth, r(2))[1](r(3)),
    "cotangent's structure": lambda f, r: f.vjp(smooth, r(2))[1]((r(2), r(2))),
    "vjp of integers": lambda f, r: f.vjp(lambda a: a.argmax(), r(2)),
    "primals not a tuple": lambda f, r: f.jvp(smooth, r(2), r(2)),
    "tangent's shape": lambda f, r: f.jvp(smooth, (r(2),), (r(3),)),
    "tangents missing": lambda f, r: f.jvp(two, (r(2), r(2)), (r(2),)),
    "jvp of a float": lambda f, r: f.jvp(lambda a: 1.0, (r(2),), (r(2),)),
    "strict": lambda f, r: f.jvp(lambda a: r(2), (r(2),), (r(2),), strict=True),
    "complex jacrev": lambda f, r: f.jacrev(lambda a: a * 1j)(r(2)),
    "complex jacfwd": lambda f, r: f.jacfwd(lambda a: a.abs())(r(2) * 1j),
    "no such derivative": lambda f, r: f.jacfwd(lambda a: a.igamma(a))(r(2).abs()),
    "chunk_size": lambda f, r: f.jacrev(smooth, chunk_size=0),
    "backward inside": lambda f, r: f.grad(lambda a: a.sin().backward() or a)(r()),
}


@pytest.mark.parametrize("name", MISUSES)
def test_misuse(both_raise, name):
    assert both_raise(lambda t: MISUSES[name](t.lib.func, t.randn))
