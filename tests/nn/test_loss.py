import pytest

REDUCTIONS = ["mean", "sum", "none"]


def labels(t, shape, classes):
    values = t.rng.integers(0, classes, shape)
    if values.size > 1:
        values.flat[0] = -100
    return t.lib.tensor(values)


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["nll", "labels", "smoothed", "probabilities"])
def test_classification(device, agree, kind, weighted, reduction):
    def run(t):
        x, weight = t.randn(8, 4, grad=True), t.randn(4).exp() if weighted else None
        if kind == "nll":
            loss = t.nn.NLLLoss(weight, reduction=reduction)
        else:
            loss = t.nn.CrossEntropyLoss(weight, reduction=reduction, label_smoothing=0.0 if kind == "labels" else 0.2)
        if kind == "probabilities":
            target = t.randn(8, 4).softmax(1).requires_grad_()
            return t.derivatives(loss(x, target), [x, target])
        return repr(loss), loss.state_dict(), t.derivatives(loss(x, labels(t, 8, 4)), [x])

    agree(run)


@pytest.mark.parametrize("shape", [(4,), (2, 4, 2, 2)])
@pytest.mark.parametrize("soft", [False, True])
def test_cross_entropy_of_one_sample_and_of_images(device, agree, shape, soft):
    def run(t):
        x = t.randn(*shape, grad=True)
        target = t.randn(*shape).sigmoid() if soft else labels(t, shape[:1] + shape[2:] if shape[1:] else (), 4)
        loss = t.F.cross_entropy(x, target, t.randn(4).exp(), label_smoothing=0.1)
        return loss, t.gradients(loss, [x])

    agree(run)


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_every_label_ignored(device, agree, smoothing, reduction):
    def run(t):
        x = t.randn(8, 4, grad=True)
        loss = t.F.cross_entropy(x, t.lib.full((8,), 2), ignore_index=2, reduction=reduction, label_smoothing=smoothing)
        return loss, t.gradients(loss, [x])

    agree(run)


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_mse(device, agree, reduction):
    def run(t):
        x, target = t.randn(8, 4, grad=True), t.randn(8, 4, grad=True)
        weighted = t.F.mse_loss(x, target, reduction=reduction, weight=t.randn(8, 4).exp())
        return weighted, t.derivatives(t.nn.MSELoss(reduction=reduction)(x, target), [x, target])

    agree(run)


def test_mse_warns_when_it_broadcasts(agree):
    def run(t):
        with pytest.warns(UserWarning, match=r"\[8, 1\]"):
            return t.F.mse_loss(t.randn(8, 1), t.randn(8))

    agree(run)


@pytest.mark.parametrize("old", [{"size_average": False}, {"reduce": False}, {"size_average": True, "reduce": True}])
def test_deprecated_reduction_arguments(agree, old):
    def run(t):
        with pytest.warns(UserWarning, match="reduction="):
            return t.nn.MSELoss(**old).reduction, t.F.nll_loss(t.randn(8, 4), labels(t, 8, 4), **old)

    agree(run)


@pytest.mark.filterwarnings("ignore:.*roadcasting")
@pytest.mark.parametrize(
    ("run", "words"),
    [
        (lambda t: t.F.cross_entropy(t.randn(8, 4), labels(t, 7, 4)), ["cross_entropy", "[8, 4]", "[7]"]),
        (lambda t: t.F.cross_entropy(t.randn(8, 4), t.randn(8, 3)), ["cross_entropy", "[8, 4]", "[8, 3]"]),
        (lambda t: t.F.cross_entropy(t.randn(8, 4), t.randn(8, 4), t.randn(3)), ["cross_entropy", "[8, 4]", "[3]"]),
        (lambda t: t.F.cross_entropy(t.randn(8, 4), t.randn(8)), ["int64"]),
        (lambda t: t.F.cross_entropy(t.randn(8, 4), labels(t, (8, 4), 2)), ["floating point"]),
        (lambda t: t.F.cross_entropy(t.randn(8, 4), t.randn(8, 4), ignore_index=1), ["ignore_index"]),
        (lambda t: t.F.cross_entropy(t.randn(8, 4), labels(t, 8, 4), label_smoothing=2.0), ["label_smoothing"]),
        (lambda t: t.F.cross_entropy(t.randn(8, 4), t.lib.full((8,), 4)).item(), ["4", "out of bounds"]),
        (lambda t: t.F.mse_loss(t.randn(8, 4), t.randn(8, 3)), ["mse_loss", "[8, 4]", "[8, 3]"]),
        (lambda t: t.F.mse_loss(t.randn(4), t.randn(4), weight=t.randn(3)), ["mse_loss", "[4]", "[3]"]),
        (lambda t: t.F.mse_loss(t.randn(4), t.randn(4), reduction="max"), ["max"]),
    ],
)
def test_errors(both_raise, run, words):
    message = both_raise(run)
    assert all(word in message for word in words)
