"""Pruning against PyTorch."""

import pickle

import pytest
import torch.nn.utils.prune  # noqa: F401

import gradpy
from gradpy import nn
from gradpy.nn.utils import prune


def test_methods_in_turn(device, agree):
    def run(t):
        module, tools, found = t.randomized(t.nn.Conv1d(4, 5, 3)), t.nn.utils.prune, []
        weight, x = module.weight, t.randn(2, 4, 6)
        for step in [
            lambda: tools.identity(module, "weight"),
            lambda: tools.ln_structured(module, "weight", 0.4, 2, 0),
            lambda: tools.ln_structured(module, "weight", 1, 1, 0),
            lambda: tools.l1_unstructured(module, "weight", 0.25),
            lambda: tools.l1_unstructured(module, "bias", 2, importance_scores=t.randn(5)),
            lambda: tools.custom_from_mask(module, "weight", t.randn(5, 4, 3) > -1),
        ]:
            step()
            found.append(module.weight_mask)
        y = module(x)
        found += [y, t.gradients(y, [weight]), dict(module.state_dict()), len(module._forward_pre_hooks)]
        tools.remove(tools.remove(module, "weight"), "bias")
        return found, module.weight is weight, module.state_dict(), tools.is_pruned(module)

    agree(run)


def test_global(agree):
    def run(t):
        layers, tools = [t.randomized(t.nn.Linear(3, 4)) for _ in range(2)], t.nn.utils.prune
        pairs = [(each, "weight") for each in layers]
        tools.global_unstructured(pairs, tools.L1Unstructured, amount=0.3)
        tools.global_unstructured(pairs, tools.L1Unstructured, {pairs[0]: t.randn(4, 3)}, amount=5)
        return [each.weight for each in layers], tools.LnStructured(1, 2).prune(t.randn(3, 4))

    agree(run)


@pytest.mark.usefixtures("on_cpu")
def test_random_methods_prune_their_amount_of_what_is_left():
    module = nn.Linear(10, 8)
    for _ in range(2):
        prune.random_structured(module, "weight", 0.5, 0)
    assert sorted(module.weight_mask.sum(1).tolist()) == [0] * 6 + [10] * 2
    assert prune.random_unstructured(module, "weight", 7).weight_mask.sum() == 13
    assert prune.is_pruned(nn.Sequential(module))
    x = gradpy.ones(10)
    with gradpy.no_grad():
        assert module(x).equal(pickle.loads(pickle.dumps(module))(x))


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda m: prune.l1_unstructured(m, "weight", 1.5)),
        (ValueError, lambda m: prune.l1_unstructured(m, "weight", 7)),
        (TypeError, lambda m: prune.l1_unstructured(m, "weight", "all")),
        (ValueError, lambda m: prune.random_structured(m, "bias", 1, 0)),
        (IndexError, lambda m: prune.ln_structured(m, "weight", 1, 2, 2)),
        (AssertionError, lambda m: prune.custom_from_mask(m, "weight", gradpy.ones(3))),
        (ValueError, lambda m: prune.remove(m, "weight")),
        (TypeError, lambda m: prune.global_unstructured([(m, "weight")], prune.RandomStructured, amount=1)),
    ],
)
def test_a_refusal_changes_nothing(error, call):
    module = nn.Linear(3, 2, device="cpu")
    with pytest.raises(error):
        call(module)
    assert list(module.state_dict()) == ["weight", "bias"] and not prune.is_pruned(module)
