"""A `Function`'s own `jvp` and `vmap`."""

import numpy as np
import pytest

import gradpy
from gradpy import func
from gradpy.autograd import Function, GradcheckError, forward_ad, gradcheck, gradgradcheck
from gradpy.testing import assert_close


def cube(lib):
    class Cube(lib.autograd.Function):
        generate_vmap_rule = True

        @staticmethod
        def forward(x, scale=1.0):
            return scale * x**3, 3 * scale * x**2, x.argmax()

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(inputs[0], output[1])
            ctx.save_for_forward(inputs[0], output[1])
            ctx.mark_non_differentiable(output[2])
            ctx.scale = inputs[1]

        @staticmethod
        def backward(ctx, grad, second, _):
            x, slope = ctx.saved_tensors
            return grad * slope + second * 6 * ctx.scale * x, None

        @staticmethod
        def jvp(ctx, tangent, _):
            x, slope = ctx.saved_tensors
            return tangent * slope, tangent * 6 * ctx.scale * x, None

    return lambda x: Cube.apply(x, 0.5)[0]


def in_numpy(lib):
    """It reads values, so only its own rule can batch it."""

    class Product(lib.autograd.Function):
        @staticmethod
        def forward(a, b):
            return lib.tensor(np.asarray(a.detach().cpu().numpy() * b.detach().cpu().numpy()))

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(*inputs)
            ctx.save_for_forward(*inputs)

        @staticmethod
        def backward(ctx, grad):
            a, b = ctx.saved_tensors
            return Product.apply(grad, b), Product.apply(grad, a)

        @staticmethod
        def jvp(ctx, da, db):
            a, b = ctx.saved_tensors
            return Product.apply(da, b) + Product.apply(a, db)

        @staticmethod
        def vmap(info, in_dims, *args):
            a, b = (
                x[..., None].expand(*x.shape, info.batch_size) if dim is None else x.movedim(dim, -1)
                for x, dim in zip(args, in_dims)
            )
            return Product.apply(a, b), a.ndim - 1

    return lambda x: Product.apply(Product.apply(x, x.sin()), lib.ones(x.shape) * 2)


def reversed_gradient(lib):
    """Its rules are not its derivatives, so it shows whether they are used."""

    class Reverse(lib.autograd.Function):
        generate_vmap_rule = True
        forward = staticmethod(lambda x: x.view_as(x))
        setup_context = staticmethod(lambda ctx, inputs, output: None)
        backward = staticmethod(lambda ctx, grad: -grad)
        jvp = staticmethod(lambda ctx, tangent: tangent.view_as(tangent))

    return lambda x: Reverse.apply(x).sin() * x


TRANSFORMS = {
    "vmap": lambda f, g: f.vmap(g, 1),
    "vmap of vmap": lambda f, g: f.vmap(f.vmap(g)),
    "vmap of grad": lambda f, g: f.vmap(f.grad(lambda x: g(x).sum())),
    "grad of vmap": lambda f, g: f.grad(lambda x: f.vmap(g)(x).sum()),
    "grad of vmap of grad": lambda f, g: f.grad(lambda x: f.vmap(f.grad(lambda x: g(x).sum()))(x).sum()),
    "jacrev": lambda f, g: f.jacrev(g),
    "jacfwd": lambda f, g: f.jacfwd(g),
    "jacfwd of vmap": lambda f, g: f.jacfwd(f.vmap(g)),
    "vmap of hessian": lambda f, g: f.vmap(f.hessian(g)),
    "jacrev of jacrev": lambda f, g: f.jacrev(f.jacrev(g)),
    "jacrev of jacfwd": lambda f, g: f.jacrev(f.jacfwd(g)),
}


@pytest.mark.parametrize("make", [cube, in_numpy, reversed_gradient])
@pytest.mark.parametrize("name", TRANSFORMS)
def test_rules(agree, make, name):
    agree(lambda t: TRANSFORMS[name](t.lib.func, make(t.lib))(t.randn(2, 3)))


@pytest.mark.parametrize(("make", "plain"), [(cube, lambda x: x**3 / 2), (in_numpy, lambda x: 2 * x * x.sin())])
def test_forward_mode_to_the_third_order(make, plain):
    x = gradpy.randn(2)
    assert_close(*(func.jacfwd(func.jacfwd(func.jacfwd(each)))(x) for each in (make(gradpy), plain)))


def test_what_a_vmap_rule_is_told():
    told = []

    class Shift(Function):
        forward = staticmethod(lambda x, shift, extra: x + shift)
        setup_context = staticmethod(lambda ctx, inputs, output: None)

        @staticmethod
        def vmap(info, in_dims, x, shift, extra):
            told.append((info.batch_size, info.randomness, in_dims))
            return (x + shift, shift), (0, None)

    x = gradpy.ones(3, 2)
    y, shift = func.vmap(lambda each: Shift.apply(each, x[0], [1, each]), randomness="same")(x)
    assert told == [(3, "same", (0, None, [None, 0]))] and y.equal(x * 2) and shift.equal(x)


class Double(Function):
    """In the older style, with a `ctx` in `forward`, and in place."""

    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2)

    backward = staticmethod(lambda ctx, grad: grad * 2)
    jvp = staticmethod(lambda ctx, tangent: tangent.mul_(2))


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_function_that_writes(name):
    def transformed(double):
        def f(x):
            y = x.expand(2, *x.shape).sin()
            double(y[1:])
            return double(y) * x

        return TRANSFORMS[name](func, f)

    x = gradpy.randn(2, 3)
    assert_close(transformed(Double.apply)(x), transformed(lambda y: y.mul_(2))(x))


def test_a_missing_jvp(both_raise):
    def run(t):
        class Plain(t.lib.autograd.Function):
            forward = staticmethod(lambda x: x * 2)
            setup_context = staticmethod(lambda ctx, inputs, output: None)

        t.lib.func.jvp(Plain.apply, (t.randn(2),), (t.randn(2),))

    assert "jvp" in both_raise(run)


@pytest.mark.parametrize(
    "rules",
    [
        {"jvp": lambda ctx, tangent: tangent.new_ones(3)},
        {"jvp": lambda ctx, tangent: (tangent, tangent)},
        {"vmap": lambda info, in_dims, x: x},
        {"vmap": lambda info, in_dims, x: (x, (0, 0))},
        {"vmap": lambda info, in_dims, x: (x, 0), "generate_vmap_rule": True},
    ],
)
def test_bad_rules(both_raise, rules):
    def run(t):
        members = {"forward": lambda x: x * 2, "setup_context": lambda ctx, inputs, output: None, **rules}
        bad = type(
            "Bad", (t.lib.autograd.Function,), {k: staticmethod(v) if callable(v) else v for k, v in members.items()}
        )
        x = t.randn(3, 2)
        t.lib.vmap(bad.apply)(x) if "vmap" in rules else t.lib.func.jvp(bad.apply, (x,), (x,))

    both_raise(run)


def test_a_vmap_rule_that_names_the_wrong_dimension():
    class Wrong(Function):
        forward = staticmethod(lambda ctx, x: x * 2)
        vmap = staticmethod(lambda info, in_dims, x: (x * 2, 1))

    with pytest.raises(RuntimeError, match="3 samples"):
        func.vmap(Wrong.apply)(gradpy.ones(3, 2))


class Square(Function):
    """Its `jvp` is wrong, and its `backward` cannot be batched."""

    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        ctx.save_for_forward(x)
        return x * x

    backward = staticmethod(lambda ctx, grad: 2 * grad * ctx.saved_tensors[0] if grad.any() else grad)
    jvp = staticmethod(lambda ctx, tangent: 3 * tangent * ctx.saved_tensors[0])


@pytest.mark.parametrize("fast_mode", [False, True])
def test_gradcheck(fast_mode):
    x, batched = gradpy.randn(3, requires_grad=True), {"fast_mode": fast_mode, "check_batched_grad": True}
    assert gradcheck(cube(gradpy), x, check_forward_ad=True, check_batched_forward_grad=True, **batched)
    assert gradgradcheck(cube(gradpy), x, check_fwd_over_rev=True, **batched)
    assert gradcheck(Square.apply, x, fast_mode=fast_mode)
    with pytest.raises(GradcheckError, match="forward mode"):
        gradcheck(Square.apply, x, fast_mode=fast_mode, check_forward_ad=True)
    with pytest.raises(GradcheckError, match="Batched backward"):
        gradcheck(Square.apply, x, **batched)


def test_gradcheck_of_a_parameter_that_the_function_holds():
    layer, x = gradpy.nn.Linear(2, 2), gradpy.randn(2)
    assert gradcheck(lambda *_: layer(x).sin(), tuple(layer.parameters()), check_forward_ad=True)
    assert not forward_ad.unpack_dual(layer.weight).tangent


def test_gradcheck_of_complex_numbers():
    z = gradpy.randn(2, dtype=gradpy.complex128, requires_grad=True)
    assert gradcheck(lambda z: (z * z.conj().exp(), z.abs()), z, check_forward_ad=True, check_batched_grad=True)


def test_a_backward_that_cannot_be_batched_is_looped():
    x = gradpy.randn(3)
    assert_close(func.jacrev(Square.apply, chunk_size=1)(x), (2 * x).diag())
    assert_close(gradpy.autograd.functional.jacobian(Square.apply, x, vectorize=True), (2 * x).diag())
