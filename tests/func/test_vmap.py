"""`vmap`'s arguments, writes in place, indexing, random numbers and errors."""

import collections
import copy
import pickle

import pytest

import gradpy
import gradpy.nn.functional as F
from gradpy import func, vmap

Pair = collections.namedtuple("Pair", "a b")

CALLS = {
    "negative dims": lambda v, r: v(lambda a, b: a @ b, (-1, 1), -2)(r(2, 3, 5), r(3, 5, 4)),
    "shared argument": lambda v, r: v(lambda a, b, c: a * b + c, (0, None, None))(r(3, 2), r(2), 1.5),
    "keywords are shared": lambda v, r: v(lambda a, scale: a * scale)(r(3, 2), scale=r(2)),
    "trees": lambda v, r: v(
        lambda d, p: {"x": d["u"] + d["v"][0], "y": [p.a * p.b]}, ({"u": 0, "v": [None]}, 1), {"x": 1, "y": 0}
    )({"u": r(3, 2), "v": [r(2)]}, Pair(r(4, 3), r(1, 3))),
    "shared result": lambda v, r: v(lambda a, b: (b * 2, b + 1, 3), (0, None), (0, None, None))(r(3), r(2)),
    "one result, dims in a tuple": lambda v, r: v(lambda a: a.sin(), out_dims=(1,))(r(3, 2)),
    "outer product": lambda v, r: v(v(lambda a, b: a.dot(b), (None, 0)), (0, None))(r(3, 2), r(4, 2)),
    "three deep": lambda v, r: v(v(v(lambda a: a.softmax(0).cumsum(0), 1, 1), -1), 2, -1)(r(2, 3, 4, 5)),
    "closure of the outer": lambda v, r: v(lambda a: v(lambda b: (a * b, a))(a + 1))(r(3, 2)),
    "chunks": lambda v, r: v(lambda a, b: (a @ b, b.sum()), (1, None), (-1, 0), chunk_size=2)(r(3, 5), r(3, 4)),
    "nested chunks": lambda v, r: v(v(lambda a: a.exp(), chunk_size=2), chunk_size=9)(r(3, 5)),
    "one sample": lambda v, r: v(lambda a: a.squeeze() * 2)(r(1, 1, 3)),
    "empty samples": lambda v, r: v(lambda a: (a.sum(0), a.T @ a, a * 2))(r(3, 0, 2)),
    "no samples": lambda v, r: v(lambda a: (a.exp(), a @ a.T, a[0]))(r(0, 2, 3)),
    "expanded input": lambda v, r: v(lambda a: a.reshape(-1).contiguous() * 2)(r(2, 2).expand(3, 2, 2)),
    "metadata": lambda v, r: v(lambda a: a.new_full((1,), a.numel() + a.dim() + len(a) + a.size(-1)))(r(5, 2, 3)),
    "batched index": lambda v, r: v(lambda a, b: a[b.argmax()])(r(3, 4, 2), r(3, 4)),
    "batched index of shared": lambda v, r: v(lambda a, b: a[:, b.argsort()], (None, 0))(r(2, 4), r(3, 4)),
    "two indices": lambda v, r: v(lambda a, b: a[b.argsort(), None, [0, 1, 0]])(r(2, 3, 2), r(2, 3)),
    "shared mask": lambda v, r: v(lambda a, b: a[b > 0], (0, None))(r(3, 6), r(6)),
    "gather": lambda v, r: v(lambda a, b: a.gather(0, b.argsort()), (None, 0))(r(4), r(3, 4)),
    "index_select": lambda v, r: v(lambda a, b: a.index_select(1, b.argsort()), (None, 0))(r(2, 4), r(3, 4)),
    "scatter_add": lambda v, r: v(lambda a, b: a.scatter_add(0, (b > 0).long(), a), (None, 0))(r(4), r(3, 4)),
    "scatter": lambda v, r: v(lambda a, b: a.scatter(0, b.argmax()[None], 1.0), (None, 0))(r(4), r(3, 4)),
    "index_add": lambda v, r: v(lambda a, b: a.index_add(0, (b > 0).long(), a), (None, 0))(r(4), r(3, 4)),
    "index_put": lambda v, r: v(lambda a, b: a.index_put((b.argsort(),), a), (None, 0))(r(4), r(3, 4)),
    "masked_fill": lambda v, r: v(lambda a, b: a.masked_fill(b > 0, 2), (None, 0))(r(4), r(3, 4)),
    "take_along_dim": lambda v, r: v(lambda a, b: a.take_along_dim(b.argsort(), 0), (None, 0))(r(4), r(3, 4)),
    "integers": lambda v, r: v(lambda a: ((a * 9).long() % 4, (a > 0).any(), (a > 0).sum(), ~(a < 0)))(r(3, 5)),
    "topk": lambda v, r: v(lambda a: (a.topk(2), a.sort(), a.median(0), a.max(0)))(r(3, 5)),
}


@pytest.mark.parametrize("name", CALLS)
def test_calls(agree, name):
    agree(lambda t: CALLS[name](t.lib.vmap, t.randn))


@pytest.mark.parametrize(
    "pick",
    [lambda i: i, lambda i: (..., i), lambda i: (i, slice(None), [0, 1, 0]), lambda i: ([1, 0], i, [[0], [1]], None)],
)
def test_a_batched_integer_indexes_as_an_integer(pick):
    def both(x, i):
        y = x.clone()
        y[pick(i)] *= 2
        return x[pick(i)], y

    x, places = gradpy.randn(2, 4, 2, 2), gradpy.tensor([1, 0, -1])
    want = [gradpy.stack(each) for each in zip(*(both(x, i) for i in places.tolist()))]
    gradpy.testing.assert_close(list(vmap(both, (None, 0))(x, places)), want)


def test_labels(agree):
    def run(t):
        labels, scores, edges = t.randn(3, 2, 4).argmax(-1), t.randn(2, 4), t.randn(5).sort().values
        return t.lib.vmap(
            lambda y: (
                t.F.one_hot(y, 4),
                t.F.embedding(y, scores.T),
                t.F.cross_entropy(scores, y),
                t.F.nll_loss(scores, y, edges[:4].abs(), ignore_index=1),
                t.lib.searchsorted(edges, y - 1.0),
            )
        )(labels)

    agree(run)


def through_views(x, w):
    y = x * 2
    row = y[0]
    y.T[1].mul_(w[:2])
    y[1, 1:] = x[0, :2].sin()
    y.diagonal().add_(w[0])
    return y * row


def into_new_zeros(x, w):
    y = x.new_zeros(4, 3)
    y[::2] = x
    y[[1, 3], [0, 2]] = w[:2]
    y[x[0].argmax()[None]] += w
    return y.relu_()


def into_the_input(x, w):
    x.mul_(w)[0].sin_()
    return x + 1


def by_a_batched_mask(x, w):
    y = x.clone()
    y[x > 0] = 0.5
    return y * w


WRITES = [through_views, into_new_zeros, into_the_input, by_a_batched_mask]


@pytest.mark.parametrize("chunk_size", [None, 3])
@pytest.mark.parametrize("function", WRITES)
def test_writes_equal_a_loop(function, chunk_size):
    def total(mapped, x, w):
        given = x * 1
        return (mapped(given, w).sin() + given.sum((0, 1, 2)).sin()).sum()

    def looped(x, w):
        return gradpy.stack(
            [function(x[i], w) if function is not into_the_input else unshared(x, i, w) for i in range(4)]
        )

    def unshared(x, i, w):
        x[i] = (result := function(x[i].clone(), w)) - 1
        return result

    def derivatives(mapped):
        f = lambda x, w: total(mapped, x, w)  # noqa: E731
        return func.grad(f, (0, 1))(x, w), func.grad(f, 1)(x, w), func.jvp(f, (x, w), (x.cos(), w.cos()))

    x, w = gradpy.randn(4, 2, 3), gradpy.randn(3)
    mapped = vmap(function, (0, None), chunk_size=chunk_size)
    gradpy.testing.assert_close(derivatives(mapped), derivatives(looped), rtol=1e-4, atol=1e-4)


def test_a_tensor_made_inside_takes_a_value_for_each_sample(device):
    def rotation(angle):
        matrix = gradpy.eye(3)
        corner = matrix[:2, :2]
        matrix[0, 0] = matrix[1, 1] = angle.cos()
        corner[0, 1] += angle
        return matrix @ corner.new_ones(3)

    angles = gradpy.randn(4)
    want = gradpy.stack([angles.cos() + angles, angles.cos(), gradpy.ones(4)], 1)
    gradpy.testing.assert_close(vmap(rotation)(angles), want)
    gradpy.testing.assert_close(vmap(func.jacrev(rotation))(angles), vmap(func.jacfwd(rotation))(angles))


def test_an_inner_write_reaches_the_outer_tensor():
    def outer(x):
        total = gradpy.zeros(2)
        vmap(lambda each: each.add_(x))(total)
        return total

    assert vmap(outer)(gradpy.tensor([1.0, 2.0, 3.0])).tolist() == [[1, 1], [2, 2], [3, 3]]


def test_a_tensor_from_outside_is_never_batched():
    shared = gradpy.zeros(2)
    with pytest.raises(RuntimeError, match="that they share"):
        vmap(lambda x: vmap(lambda each: each)(shared).add_(x))(gradpy.ones(3))
    assert shared.tolist() == [0, 0]


def test_a_write_to_a_result_that_is_a_view_of_the_input():
    x = gradpy.ones(2, 2, requires_grad=True) * 1
    with pytest.raises(RuntimeError, match="cannot be written in place"):
        vmap(lambda each: each[0])(x).mul_(3)


def test_results_can_be_written_and_read(device):
    x = gradpy.randn(3, 2, requires_grad=True)
    y = vmap(gradpy.sin, out_dims=1)(x).mul_(2)
    y.sum().backward()
    gradpy.testing.assert_close(x.grad, 2 * x.cos())
    for each in copy.deepcopy(y.detach()), pickle.loads(pickle.dumps(y.detach())):
        assert each.tolist() == y.tolist()


def test_no_samples(device):
    weight = gradpy.ones(1, 1, 2)
    gradient = func.grad(lambda w, x: F.conv1d(x, w).view(2, 2).matrix_exp().sum())
    assert vmap(gradient, (None, 0))(weight, gradpy.ones(0, 1, 5)).shape == (0, 1, 1, 2)


def test_a_sparse_tensor_can_only_be_shared():
    sparse, x = (2 * gradpy.eye(2)).to_sparse(), gradpy.randn(3, 2, 1)
    gradpy.testing.assert_close(vmap(sparse.mm)(x), 2 * x)
    with pytest.raises(NotImplementedError, match="sparse"):
        vmap(gradpy.sum)(sparse)


def test_moves_between_devices():
    x = gradpy.randn(3, 2, device="cpu")
    f = lambda each: (each.to("gpu") * gradpy.ones(3, device="gpu") + each).cpu().double().sum()  # noqa: E731
    gradpy.testing.assert_close(vmap(func.grad(f), 1, 1)(x), gradpy.full_like(x, 2))
    assert vmap(lambda each: each @ each)(x.to("meta")).shape == (3,)


DRAWS = {
    "dropout": lambda x: F.dropout(x, 0.5),
    "dropout in place": lambda x: F.dropout(x.clone(), 0.5, inplace=True),
    "dropout1d": lambda x: F.dropout1d(x[:, None], 0.5),
    "alpha_dropout": lambda x: F.alpha_dropout(x, 0.5, True),
    "rrelu": lambda x: F.rrelu(-x, training=True),
    "attention": lambda x: F.scaled_dot_product_attention(*[x.view(1, 1, 8, 8)] * 3, dropout_p=0.5),
    "randn": lambda x: gradpy.randn(9),
    "rand_like": gradpy.rand_like,
    "randint": lambda x: gradpy.randint(99, (9,)),
    "randperm": lambda x: gradpy.randperm(20),
    "uniform_": lambda x: x.clone().uniform_(),
    "normal_": lambda x: gradpy.empty(9).normal_(),
    "bernoulli": lambda x: gradpy.bernoulli(x / 2),
    "multinomial": lambda x: gradpy.multinomial(x, 9, True),
    "multinomial without replacement": lambda x: gradpy.multinomial(x, 9),
    "poisson": lambda x: gradpy.poisson(x * 5),
    "gumbel_softmax": F.gumbel_softmax,
    "Normal": lambda x: gradpy.distributions.Normal(x, x).rsample(),
    "Gamma": lambda x: gradpy.distributions.Gamma(x, x).rsample(),
    "Categorical": lambda x: gradpy.distributions.Categorical(logits=x).sample((9,)),
}


@pytest.mark.parametrize("name", DRAWS)
@pytest.mark.parametrize("batched", [True, False])
def test_randomness(name, batched):
    ones = gradpy.ones(4, 64)

    def distinct(**options):
        found = vmap(lambda x: DRAWS[name](x if batched else ones[0]), **options)(ones)
        return len({str(each) for each in found.tolist()})

    assert distinct(randomness="same") == distinct(randomness="same", chunk_size=3) == 1
    assert distinct(randomness="different") == distinct(randomness="different", chunk_size=2) == 4
    with pytest.raises(RuntimeError, match="randomness"):
        distinct()


def test_nested_randomness(device):
    draws = vmap(vmap(lambda x: gradpy.rand(()), randomness="same"), randomness="different")(gradpy.ones(3, 2))
    assert draws[:, 0].equal(draws[:, 1]) and len(draws.unique()) == 3


def test_checks_see_every_sample():
    with pytest.raises(ValueError, match="scale"):
        vmap(lambda x: gradpy.distributions.Normal(x, x).mean)(gradpy.tensor([1.0, -1.0]))
    with pytest.raises(gradpy.linalg.LinAlgError, match="Batch element 1"):
        vmap(gradpy.linalg.cholesky)(gradpy.tensor([[[1.0]], [[-1.0]]]))


def escaped(v, r):
    kept = []
    v(lambda x: kept.append(x) or x)(r(3))
    return kept[0]


MISUSES = {
    "sizes differ": lambda v, r: v(lambda a, b: a + b)(r(2), r(3)),
    "no inputs": lambda v, r: v(lambda: r(1))(),
    "nothing mapped": lambda v, r: v(lambda a: a, None)(r(2)),
    "0-dim": lambda v, r: v(lambda a: a)(r()),
    "a number": lambda v, r: v(lambda a, b: a)(r(2), 1.0),
    "too many in_dims": lambda v, r: v(lambda a: a, (0, 0))(r(2)),
    "in_dims as a list": lambda v, r: v(lambda a: a, "0")(r(2)),
    "in_dim out of range": lambda v, r: v(lambda a: a, -2)(r(2)),
    "out_dim out of range": lambda v, r: v(lambda a: a, 0, 2)(r(2)),
    "too many out_dims": lambda v, r: v(lambda a: a, 0, (0, 0))(r(2)),
    "out_dims of None": lambda v, r: v(lambda a: a, 0, None)(r(2)),
    "returns a number": lambda v, r: v(lambda a: 1.0)(r(2)),
    "returns None": lambda v, r: v(lambda a: None)(r(2)),
    "randomness": lambda v, r: v(lambda a: a, randomness="some"),
    "chunk_size": lambda v, r: v(lambda a: a, chunk_size=0),
    "item": lambda v, r: v(lambda a: a * a.item())(r(2)),
    "if": lambda v, r: v(lambda a: a if a > 0 else -a)(r(2)),
    "tolist": lambda v, r: v(lambda a: a.tolist())(r(2)),
    "numpy": lambda v, r: v(lambda a: a.numpy())(r(2)),
    "nonzero": lambda v, r: v(lambda a: a.nonzero())(r(2, 2)),
    "mask": lambda v, r: v(lambda a: a[a > 0])(r(2, 2)),
    "unique": lambda v, r: v(lambda a: a.unique())(r(2, 2)),
    "equal": lambda v, r: v(lambda a: a * a.allclose(a))(r(2, 2)),
    "data_ptr": lambda v, r: v(lambda a: a * a.data_ptr())(r(2, 2)),
    "storage": lambda v, r: v(lambda a: a * a.untyped_storage().nbytes())(r(2, 2)),
    "write to shared": lambda v, r: v(lambda a, b: b.add_(a), (0, None))(r(2, 2), r(2)),
    "write to an expanded input": lambda v, r: v(lambda a, b: a.add_(b))(r(2).expand(3, 2), r(3, 2)),
    "write to a leaf": lambda v, r: v(lambda a: a.add_(1))(r(2, grad=True)),
    "backward": lambda v, r: v(lambda a, w: (a * w).backward() or a, (0, None))(r(2), r(grad=True)),
    "escaped": lambda v, r: escaped(v, r) * 2,
}


@pytest.mark.parametrize("name", MISUSES)
def test_misuse(both_raise, name):
    assert both_raise(lambda t: MISUSES[name](t.lib.vmap, t.randn))
    assert vmap(gradpy.neg)(gradpy.ones(1)).item() == -1 and gradpy.rand(2).tolist()  # no level is left open


def test_an_escaped_tensor_spoils_no_other():
    total = gradpy.zeros(())
    for use in total.add_, lambda x: vmap(lambda y: x + y)(gradpy.ones(3)), gradpy.Tensor.item:
        with pytest.raises(RuntimeError, match="escaped"):
            use(escaped(vmap, gradpy.ones))
    assert total.item() == 0


def test_printing_shows_every_sample():
    texts = []
    vmap(lambda x: texts.extend([repr(x), f"{x}"]) or x)(gradpy.tensor([1.0, 2.0]))
    assert all("batched" in each for each in texts)


def test_gradients_through_an_empty_part_of_a_complex_tensor():
    grads = vmap(func.grad(lambda x: gradpy.complex(x, x).T[:0].real.sum()))(gradpy.ones(2, 3, 4))
    assert gradpy.equal(grads, gradpy.zeros(2, 3, 4))
