"""Losses, distances and the rarer activations, each as a layer against PyTorch's."""

import math

import numpy as np
import pytest

import gradpy
import gradpy.nn.functional as F
from gradpy import nn

pytestmark = pytest.mark.filterwarnings("ignore:.*batchmean")


def normal(*shape):
    return lambda t: t.randn(*shape, grad=True)


def chances(t):
    return t.randn(8, 4).sigmoid().requires_grad_()


def counts(t):
    return t.lib.tensor(t.rng.integers(0, 5, (8, 4)))


def signs(*shape):
    return lambda t: t.lib.tensor(t.rng.choice([-1, 1], shape))


def labels(*shape):
    return lambda t: t.lib.tensor(t.rng.integers(0, 4, shape))


def weights(t):
    return t.randn(4).exp()


X = normal(8, 4)

# The first row of each layer also runs on the GPU.
LOSSES = [
    ("L1Loss", {}, [X, X]),
    ("SmoothL1Loss", {"beta": 0.7}, [X, X]),
    ("SmoothL1Loss", {"beta": 0.0}, [X, X]),
    ("HuberLoss", {"delta": 1.5}, [X, X]),
    ("BCELoss", {}, [chances, chances]),
    ("BCELoss", {"weight": weights}, [chances, chances]),
    ("BCEWithLogitsLoss", {}, [X, chances]),
    ("BCEWithLogitsLoss", {"weight": weights, "pos_weight": weights}, [X, chances]),
    ("MultiLabelSoftMarginLoss", {}, [X, chances]),
    ("MultiLabelSoftMarginLoss", {"weight": weights}, [X, counts]),
    ("KLDivLoss", {}, [X, chances]),
    ("KLDivLoss", {"log_target": True}, [X, X]),
    ("PoissonNLLLoss", {"full": True}, [X, counts]),
    ("PoissonNLLLoss", {"log_input": False, "eps": 0.1}, [chances, counts]),
    ("GaussianNLLLoss", {"full": True, "eps": 0.3}, [X, X, chances]),
    ("GaussianNLLLoss", {}, [X, X, lambda t: t.randn(8).exp()]),
    ("GaussianNLLLoss", {}, [X, X, lambda t: 0.5]),
    ("MarginRankingLoss", {"margin": 0.5}, [X, X, signs(8, 4)]),
    ("HingeEmbeddingLoss", {"margin": 0.5}, [X, signs(8, 4)]),
    ("CosineEmbeddingLoss", {"margin": 0.1}, [X, X, signs(8)]),
    ("CosineEmbeddingLoss", {}, [normal(4), normal(4), signs()]),
    ("SoftMarginLoss", {}, [X, lambda t: signs(8, 4)(t).float()]),
    ("MultiMarginLoss", {}, [X, labels(8)]),
    ("MultiMarginLoss", {"p": 2, "margin": 0.5, "weight": weights}, [X, labels(8)]),
    ("MultiMarginLoss", {}, [normal(4), labels()]),
    ("TripletMarginLoss", {}, [X, X, X]),
    ("TripletMarginLoss", {"margin": 0.5, "p": 3, "eps": 0.1, "swap": True}, [X, X, X]),
    ("TripletMarginWithDistanceLoss", {}, [X, X, X]),
    ("TripletMarginWithDistanceLoss", {"distance_function": lambda t: t.nn.CosineSimilarity()}, [X, X, X]),
]
LAYERS = [
    *LOSSES,
    ("KLDivLoss", {"reduction": "batchmean"}, [X, chances]),
    ("CosineSimilarity", {}, [X, X]),
    ("CosineSimilarity", {"dim": -1}, [normal(3, 1, 4), X]),
    ("CosineSimilarity", {"eps": 2.0}, [normal(8, 1), X]),
    ("PairwiseDistance", {}, [X, X]),
    ("PairwiseDistance", {"p": 1, "eps": 0.1, "keepdim": True}, [X, normal(4)]),
    ("Bilinear", {"in1_features": 4, "in2_features": 3, "out_features": 2}, [X, normal(8, 3)]),
    ("Bilinear", {"in1_features": 4, "in2_features": 4, "out_features": 2, "bias": False}, [normal(4), normal(4)]),
    ("PReLU", {"num_parameters": 4}, [X]),
    ("PReLU", {"num_parameters": 4}, [normal(2, 4, 3)]),
    ("PReLU", {"init": 0.1}, [normal()]),
    ("CELU", {"alpha": 0.7}, [X]),
    ("RReLU", {}, [X]),
    ("Threshold", {"threshold": 0.2, "value": -3}, [X]),
    ("Hardshrink", {}, [X]),
    ("Softshrink", {"lambd": 0.3}, [X]),
    ("Tanhshrink", {}, [X]),
    ("Softsign", {}, [X]),
    ("GLU", {}, [X]),
    ("GLU", {"dim": 0}, [X]),
    ("Softmin", {"dim": 1}, [X]),
    ("Softmax2d", {}, [normal(4, 2, 2)]),
]


def rows(table):
    table = list(table)
    return pytest.mark.parametrize("row", table, ids=[name for name, _, _ in table])


def call(t, row, **more):
    """The layer, its result, and the tensors that have a gradient."""
    name, settings, makers = row
    settings = {key: value(t) if callable(value) else value for key, value in settings.items()}
    layer, inputs = t.randomized(getattr(t.nn, name)(**settings, **more)).eval(), [make(t) for make in makers]
    return layer, layer(*inputs), [x for x in (*inputs, *layer.parameters()) if getattr(x, "requires_grad", False)]


@rows(LAYERS)
def test_values_and_two_derivatives(agree, row):
    def run(t):
        layer, result, inputs = call(t, row)
        once = row[0] == "MultiMarginLoss"  # PyTorch has no second derivative of it
        return repr(layer), layer.state_dict(), result, (t.gradients if once else t.derivatives)(result, inputs)

    with gradpy.device("cpu"):
        agree(run)


@rows(LOSSES)
def test_reductions(agree, row):
    with gradpy.device("cpu"):
        agree(lambda t: [call(t, row, reduction=each)[1] for each in ("none", "sum")])


@rows({row[0]: row for row in reversed(LAYERS)}.values())
def test_on_the_gpu(agree, row):
    def run(t):
        _, result, inputs = call(t, row)
        return result, t.gradients(result, inputs[:1])

    agree(run)


@rows(LAYERS)
def test_on_meta(agree, row):
    """No value can be read there, so this also shows that nothing waits for the GPU."""

    def run(t):
        _, result, inputs = call(t, row)
        return [np.array(each.shape) for each in (result, *t.gradients(result, inputs))]

    with gradpy.device("meta"):
        agree(run)


@pytest.mark.parametrize(
    "function",
    [
        lambda t, x: t.F.normalize(x),
        lambda t, x: t.F.normalize(x, 1, 0, eps=6.0),
        lambda t, x: t.F.normalize(x, math.inf, (0, 1)),
        lambda t, x: t.F.l1_loss(x, t.randn(8, 4), weight=t.randn(8, 4).exp()),
        lambda t, x: t.F.huber_loss(x, t.randn(8, 4), weight=t.randn(8, 4).exp()),
        lambda t, x: t.F.pairwise_distance(x.T, t.randn(8)),
        lambda t, x: t.F.pdist(x),
        lambda t, x: t.F.celu_(x.clone(), 2.0),
        lambda t, x: t.F.threshold_(x.clone(), 0.1, -1.0),
        lambda t, x: t.F.rrelu_(x.clone(), 0.3, 0.3, training=True),
    ],
)
def test_functions(agree, function):
    def run(t):
        x = X(t)
        result = function(t, x)
        return result, t.gradients(result, [x])

    with gradpy.device("cpu"):
        agree(run)


@pytest.mark.parametrize(
    ("name", "input", "target"),
    [
        ("binary_cross_entropy", [0, 1, 0, 1, 1e-20, 0.5], [0, 1, 1, 0, 1, 0.3]),
        ("binary_cross_entropy_with_logits", [0, 100, -100, 1e30, -1e30, 20], [0, 1, 1, 0, 0, 1]),
        ("kl_div", [0, -1, -80], [0, 0, 1]),
        ("smooth_l1_loss", [0, 1, -1, 1e30], [0, 0, 0, 0]),
    ],
)
def test_extremes(device, agree, name, input, target):
    def run(t):
        x, y = (t.lib.tensor(np.resize(np.float32(each), (8, 4))) for each in (input, target))
        losses = getattr(t.F, name)(x.requires_grad_(), y, reduction="none")
        return losses, t.gradients(losses, [x])

    agree(run)


@pytest.mark.parametrize(
    "function", [lambda t, x: t.F.normalize(x), lambda t, x: t.F.cosine_similarity(x, t.randn(2, 2))]
)
def test_vectors_shorter_than_eps(agree, function):
    def run(t):
        x = t.lib.tensor([[0, 0], [1e-9, 0]], requires_grad=True)
        result = function(t, x)
        return result, t.gradients(result, [x])

    with gradpy.device("cpu"):
        agree(run)


@pytest.mark.parametrize("bad", [-0.1, 1.1, math.nan])
def test_binary_cross_entropy_refuses_what_is_no_probability(device, bad):
    good, wrong = gradpy.full((8, 4), 0.5), gradpy.full((8, 4), bad)
    for pair in (good, wrong), (wrong, good):
        with pytest.raises((RuntimeError, IndexError), match="between 0 and 1"):
            F.binary_cross_entropy(*pair).item()


def test_gumbel_softmax_draws_each_class_with_its_probability(device):
    odds = gradpy.tensor([0.1, 0.2, 0.7, 0.0])
    draws = F.gumbel_softmax(odds.log().expand(4096, 4), tau=2.0, hard=True).numpy()
    assert set(draws.flat) == {0, 1} and (draws.sum(1) == 1).all()
    np.testing.assert_allclose(draws.mean(0), odds.numpy(), atol=0.03)


def test_hard_gumbel_softmax_has_the_gradient_of_the_soft_one():
    with gradpy.device("cpu"):
        logits, upstream, results = gradpy.randn(8, 4, requires_grad=True), gradpy.randn(8, 4), []
        for hard in False, True:
            gradpy.manual_seed(1)
            y = F.gumbel_softmax(logits, 0.5, hard, dim=0)
            results.append((y.argmax(0), *gradpy.autograd.grad(y, logits, upstream)))
    assert all(map(gradpy.equal, *results)) and results[0][1].any()


def test_rrelu_draws_its_slopes(device):
    x = gradpy.full((4096,), -1.0, requires_grad=True)
    y = nn.RReLU(0.1, 0.3)(x)
    y.sum().backward()
    np.testing.assert_allclose(np.quantile(x.grad.numpy(), [0, 0.5, 1]), [0.1, 0.2, 0.3], atol=0.01)
    np.testing.assert_allclose(y.detach().numpy(), -x.grad.numpy(), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "shape", "dims"),
    [("Dropout1d", (64, 16, 4), 2), ("Dropout1d", (1024, 4), 1), ("Dropout2d", (64, 16, 2, 2), 2),
     ("Dropout3d", (64, 16, 2, 1, 2), 2), ("Dropout3d", (1024, 2, 1, 2), 1)],
)  # fmt: skip
def test_dropout_of_whole_channels(device, name, shape, dims):
    layer, x = getattr(nn, name)(0.2), gradpy.ones(shape, requires_grad=True)
    y = layer(x)
    y.sum().backward()
    channels = y.detach().numpy().reshape(math.prod(shape[:dims]), -1)
    assert (channels == channels[:, :1]).all() and set(channels.flat) == {0, 1.25}
    assert abs((channels == 0).mean() - 0.2) < 0.04 and gradpy.equal(x.grad, y)
    assert layer.eval()(x) is x and repr(layer) == f"{name}(p=0.2, inplace=False)"


@pytest.mark.parametrize("name", ["AlphaDropout", "FeatureAlphaDropout"])
def test_alpha_dropout(agree, name):
    """A constant input leaves two values, the kept and the dropped."""

    def run(t):
        x = t.lib.ones(16, 16, 2)
        return [np.unique(getattr(t.nn, name)(p)(x).numpy()) for p in (0.3, 1.0)]

    with gradpy.device("cpu"):
        agree(run)


def test_bilinear_starts_within_the_range_of_its_first_input():
    assert 0.24 < nn.Bilinear(16, 9, 8, device="cpu").weight.abs().max() <= 0.25


@pytest.mark.filterwarnings("ignore:dropout2d")
@pytest.mark.parametrize(
    "run",
    [
        lambda t: t.F.binary_cross_entropy(chances(t), t.randn(8)),
        lambda t: t.F.binary_cross_entropy(chances(t), counts(t)),
        lambda t: t.F.binary_cross_entropy(chances(t), chances(t), t.randn(2, 8, 4)),
        lambda t: t.F.binary_cross_entropy_with_logits(t.randn(8, 1), t.randn(8)),
        lambda t: t.F.binary_cross_entropy_with_logits(X(t), counts(t)),
        lambda t: t.F.binary_cross_entropy_with_logits(X(t), X(t), pos_weight=t.randn(3)),
        lambda t: t.F.kl_div(X(t), counts(t)),
        lambda t: t.F.l1_loss(X(t), X(t), reduction="batchmean"),
        lambda t: t.F.smooth_l1_loss(X(t), X(t), beta=-1),
        lambda t: t.F.huber_loss(X(t), X(t), delta=0),
        lambda t: t.F.gaussian_nll_loss(X(t), X(t), -1.0),
        lambda t: t.F.gaussian_nll_loss(X(t), X(t), weights(t)),
        lambda t: t.F.margin_ranking_loss(X(t), X(t), t.randn(4)),
        lambda t: t.F.cosine_embedding_loss(X(t), X(t), t.randn(8, 1)),
        lambda t: t.F.triplet_margin_loss(X(t), X(t), t.randn(4)),
        lambda t: t.F.soft_margin_loss(t.randn(4), X(t)),
        lambda t: t.F.multi_margin_loss(X(t), labels(7)(t)),
        lambda t: t.F.multi_margin_loss(X(t), labels(8)(t) + 4),
        lambda t: t.nn.MultiMarginLoss(p=3),
        lambda t: t.nn.TripletMarginLoss(margin=0),
        lambda t: t.F.cosine_similarity(counts(t), counts(t)),
        lambda t: t.F.cosine_similarity(X(t), X(t), 2),
        lambda t: t.F.cosine_similarity(X(t), X(t), eps=-1),
        lambda t: t.F.normalize(t.randn(4)),
        lambda t: t.F.pdist(t.randn(4)),
        lambda t: t.F.bilinear(X(t), t.randn(7, 4), t.randn(2, 4, 4)),
        lambda t: t.F.prelu(X(t), t.randn(8)),
        lambda t: t.F.glu(t.randn(3)),
        lambda t: t.F.celu(X(t), 0),
        lambda t: t.F.rrelu(X(t), 0.5, 0.1),
        lambda t: t.F.softshrink(X(t), -1),
        lambda t: t.F.dropout1d(t.randn(4)),
        lambda t: t.F.dropout2d(t.randn(4)),
        lambda t: t.nn.Softmax2d()(X(t)),
    ],
)
def test_errors(both_raise, run):
    with gradpy.device("cpu"):
        assert both_raise(run)
