import pytest

import gradpy
from gradpy import nn


@pytest.mark.parametrize("settings", [{}, {"padding_idx": -2}, {"max_norm": 1.5, "norm_type": 1.0}], ids=str)
def test_embedding(agree, device, settings):
    def run(t):
        layer = t.nn.Embedding(5, 4, **settings)
        zeros = layer.weight.detach() == 0
        y = t.randomized(layer)(t.lib.tensor([[0, 3, 3], [1, 4, 0]]))
        return repr(layer), zeros, layer.state_dict(), y, t.gradients(y, [layer.weight])

    agree(run)


@pytest.mark.parametrize("name", ["Embedding", "EmbeddingBag"])
def test_from_pretrained(agree, name):
    def run(t):
        kind = getattr(t.nn, name)
        layers = kind.from_pretrained(t.randn(5, 4)), kind.from_pretrained(t.randn(5, 4), False, padding_idx=1)
        return [(repr(each), each.weight, each.weight.requires_grad) for each in layers]

    agree(run)


@pytest.mark.parametrize(
    ("place", "settings"),
    [
        ("gpu", {}),
        *(("cpu", {"mode": mode, "padding_idx": row}) for mode in ("sum", "mean", "max") for row in (None, 3)),
        ("cpu", {"include_last_offset": True, "max_norm": 1.0}),
    ],
    ids=str,
)
def test_embedding_bag(agree, place, settings):
    def run(t):
        layer, picks = t.randomized(t.nn.EmbeddingBag(5, 4, **settings)), t.lib.tensor([3, 0, 3, 1, 1, 4])
        offsets = t.lib.tensor([0, 1, 1, 5, 6])
        outputs = [layer(picks, offsets), layer(picks.view(2, 3))]
        if layer.mode == "sum":
            outputs.append(layer(picks, offsets, t.randn(6)))
        return repr(layer), [(y, t.gradients(y, [layer.weight])) for y in outputs]

    with gradpy.device(place):
        agree(run)


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        (lambda t: t.nn.Embedding(5, 4, padding_idx=5), "padding_idx"),
        (lambda t: t.nn.Embedding(5, 4)(t.lib.tensor([-1])).tolist(), "embedding"),
        (lambda t: t.nn.Embedding.from_pretrained(t.randn(3)), "2-D"),
        (lambda t: t.nn.EmbeddingBag(5, 4)(t.lib.tensor([1])), "offsets"),
        (lambda t: t.nn.EmbeddingBag(5, 4, mode="min")(t.lib.tensor([[1]])), "min"),
        (lambda t: t.nn.EmbeddingBag(5, 4)(t.lib.tensor([[1]]), None, t.randn(1, 1)), "sum"),
        (lambda t: t.nn.EmbeddingBag(5, 4)(t.lib.tensor([1, 2]), t.lib.tensor([1])).tolist(), "index"),
    ],
)
def test_bad_input(both_raise, run, cause):
    assert cause in both_raise(run)


def test_sparse_gives_the_same_gradient_as_a_dense_tensor():
    table = nn.Embedding(3, 1, sparse=True)
    table(gradpy.tensor([2, 0, 2])).sum().backward()
    assert table.weight.grad.tolist() == [[1], [0], [2]]


def test_a_bag_takes_its_arguments_in_the_old_order_with_a_warning():
    with pytest.warns(UserWarning, match="indices first"):
        means = gradpy.nn.functional.embedding_bag(gradpy.eye(2), gradpy.tensor([[0, 1]]))
    assert means.tolist() == [[0.5, 0.5]]
