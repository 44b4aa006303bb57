"""`autograd.forward_ad`, `autograd.functional` and batched gradients, beside PyTorch."""

import gc

import pytest

import gradpy
from gradpy.engine import transforms


def test_dual_tensors(agree):
    def run(t):
        fw, x, w = t.lib.autograd.forward_ad, t.randn(2, 3), t.randn(3, grad=True)
        with fw.dual_level():
            dual = fw.make_dual(x, t.randn(2, 3))
            plain = t.lib.zeros(3, 3)
            row = plain[1]
            plain[1:] = dual.sin()
            primal, tangent = fw.unpack_dual((dual * w).exp())
            found = [fw.unpack_dual(each).tangent for each in (x, dual.detach(), dual.long(), primal, row, dual.T[1])]
            found.append(fw.unpack_dual(t.lib.autograd.grad((dual * w).sin().sum(), w)[0]))
        return found, fw.unpack_dual(dual).tangent, t.gradients(tangent, [w])

    agree(run)


def test_a_tangent_can_be_written(agree):
    def run(t):
        fw = t.lib.autograd.forward_ad
        with fw.dual_level():
            y = fw.make_dual(t.randn(3), direction := t.randn(3)) + 1
            fw.unpack_dual(y).tangent.mul_(2)
            return fw.unpack_dual(y * 3), direction

    agree(run)


def test_duals_as_parameters(agree):
    def run(t):
        fw, model = t.lib.autograd.forward_ad, t.randomized(t.nn.Sequential(t.nn.Linear(2, 3), t.nn.BatchNorm1d(3)))
        with fw.dual_level():
            duals = {name: fw.make_dual(each, t.randn(*each.shape)) for name, each in model.named_parameters()}
            y = t.lib.func.functional_call(model, duals, t.randn(4, 2))
            return fw.unpack_dual(y), fw.unpack_dual(model[1].running_mean)

    agree(run)


def test_forward_over_backward():
    fw, x = gradpy.autograd.forward_ad, gradpy.tensor(2.0, requires_grad=True)
    with fw.dual_level():
        y = fw.make_dual(x, gradpy.ones(()))
        (y**3).backward()
        (y**2).backward()
        assert [each.item() for each in fw.unpack_dual(x.grad)] == [12 + 4, 12 + 2]


def pair(a, b):
    return (a * b.sum()).sin(), b.exp()


def number(a, b):
    return (a * b.sum()).sin().sum()


FORMS = {
    "vjp": lambda f, x, r, **options: f.vjp(pair, x, (r(2), r(3)), **options),
    "jvp": lambda f, x, r, **options: f.jvp(pair, x, (r(2), r(3)), **options),
    "vhp": lambda f, x, r, **options: f.vhp(number, x, (r(2), r(3)), **options),
    "hvp": lambda f, x, r, **options: f.hvp(number, x, (r(2), r(3)), **options),
    "jacobian": lambda f, x, r, **options: f.jacobian(pair, x, **options),
    "hessian": lambda f, x, r, **options: f.hessian(number, x, **options),
    "vectorized jacobian": lambda f, x, r, **options: f.jacobian(pair, x, vectorize=True, **options),
    "vectorized hessian": lambda f, x, r, **options: f.hessian(number, x, vectorize=True, **options),
}


@pytest.mark.parametrize("name", FORMS)
def test_functional(agree, name):
    def run(t):
        f, x = t.lib.autograd.functional, (t.randn(2, grad=True), t.randn(3, grad=True))
        plain, linked = (FORMS[name](f, x, t.randn, create_graph=each) for each in (False, True))
        return (
            plain,
            plain[1][0].requires_grad,
            linked,
            t.gradients(linked[1][0] + linked[0][0].sum() if "ia" in name else linked[1][0], x),
        )

    agree(run)


def test_forward_strategies(agree):
    def run(t):
        f, x = t.lib.autograd.functional, (t.randn(2), t.randn(3))
        hessian = f.hessian(number, x, vectorize=True, outer_jacobian_strategy="forward-mode")
        return f.jacobian(pair, x, vectorize=True, strategy="forward-mode"), hessian

    agree(run)


@pytest.mark.parametrize("options", [{}, {"vectorize": True}, {"vectorize": True, "strategy": "forward-mode"}])
def test_functional_inside_transforms(options):
    slope = lambda x: gradpy.autograd.functional.jacobian(lambda y: y**3, x, **options)  # noqa: E731
    assert gradpy.vmap(gradpy.func.jacfwd(slope))(gradpy.tensor([1.0, 2.0])).tolist() == [6, 12]


def test_batched_gradients(agree):
    def run(t):
        x, w, unused = t.randn(2, 3, grad=True), t.randn(3, 3, grad=True), t.randn(1, grad=True)
        y, grads = ((x @ w).softmax(1), x.sum()), (t.randn(4, 2, 3), t.randn(4))
        found = t.lib.autograd.grad(
            y, (x, w, unused), grads, create_graph=True, allow_unused=True, is_grads_batched=True
        )
        return found, t.gradients(found[0], [w])

    agree(run)


def in_level(fw, work):
    with fw.dual_level():
        work()


MISUSES = {
    "no level": lambda a, r: a.forward_ad.make_dual(r(2), r(2)),
    "tangent's shape": lambda a, r: in_level(a.forward_ad, lambda: a.forward_ad.make_dual(r(2), r(3))),
    "integer primal": lambda a, r: in_level(a.forward_ad, lambda: a.forward_ad.make_dual(r(2).long(), r(2))),
    "exit without a level": lambda a, r: a.forward_ad.exit_dual_level(),
    "v left out": lambda a, r: a.functional.vjp(pair, (r(2), r(3))),
    "v's shape": lambda a, r: a.functional.jvp(pair, (r(2), r(3)), (r(2), r(2))),
    "a list": lambda a, r: a.functional.vjp(pair, [r(2), r(3)]),
    "strict vjp": lambda a, r: a.functional.vjp(lambda a, b: a.sum(), (r(2), r(3)), strict=True),
    "strict jvp": lambda a, r: a.functional.jvp(lambda a: r(1), r(1), strict=True),
    "strict hvp": lambda a, r: a.functional.hvp(lambda a: a.sum(), r(1), strict=True),
    "strict jacobian": lambda a, r: a.functional.jacobian(pair, (r(2), r(3)), strict=True),
    "strict and vectorized": lambda a, r: a.functional.jacobian(lambda a: a.sin(), r(2), strict=True, vectorize=True),
    "strategy": lambda a, r: a.functional.jacobian(lambda a: a, r(2), strategy="sideways"),
    "forward without vectorize": lambda a, r: a.functional.jacobian(lambda a: a, r(2), strategy="forward-mode"),
    "hessian of a vector": lambda a, r: a.functional.hessian(lambda a: a, r(2)),
    "batched shape": lambda a, r: a.grad((x := r(2, grad=True)).sin(), x, r(2), is_grads_batched=True),
}


@pytest.mark.parametrize("name", MISUSES)
def test_misuse(both_raise, name):
    assert both_raise(lambda t: MISUSES[name](t.lib.autograd, t.randn))


def test_transforms_leave_nothing_behind(launches):
    def work():
        f = gradpy.func
        f.vmap(f.hessian(lambda x: (x @ w).tanh_().sum()))(gradpy.ones(2, 2)).sum().backward()

    w = gradpy.ones(2, requires_grad=True)
    work()
    gc.collect()
    gc.disable()
    try:
        before = gradpy.cuda.memory_allocated(), len(transforms.live)
        work()
        assert (gradpy.cuda.memory_allocated(), len(transforms.live)) == before
    finally:
        gc.enable()
