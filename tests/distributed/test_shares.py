"""How samples, adapters and tensors are shared out. None of it needs a second process."""

import itertools
from types import SimpleNamespace

import pytest
import torch

import gradpy
from gradpy.backends.gpu.runtime import adapters
from gradpy.nn.parallel.buckets import buckets
from gradpy.utils.data import DistributedSampler


def test_sampler_deals_as_pytorch_does():
    for length, ranks, drop_last in itertools.product([0, 1, 2, 7, 9], [1, 3, 4], [False, True]):
        for rank in range(ranks):
            ours, theirs = (
                kind(range(length), ranks, rank, shuffle=False, drop_last=drop_last)
                for kind in (DistributedSampler, torch.utils.data.DistributedSampler)
            )
            assert (list(ours), len(ours)) == (list(theirs), len(theirs))


def test_sampler_shuffles_by_seed_and_epoch_alone():
    samplers = [DistributedSampler(range(20), 2, rank) for rank in range(2)]
    first = list(samplers[0])
    gradpy.manual_seed(5)
    assert first == list(samplers[0]) and sorted(first + list(samplers[1])) == list(range(20))
    samplers[0].set_epoch(1)
    assert first != list(samplers[0])


def test_sampler_needs_a_valid_rank():
    with pytest.raises(ValueError, match="num_replicas=2"):
        DistributedSampler(range(4), 2, 2)
    with pytest.raises(ValueError, match="init_process_group"):
        DistributedSampler(range(4))


def test_ranks_share_hardware_rather_than_use_software():
    a, b, soft = (SimpleNamespace(info={"adapter_type": kind}) for kind in ("DiscreteGPU", "IntegratedGPU", "CPU"))
    assert adapters.one_for_each([a, b, soft], 2) == [a, b, soft]
    assert adapters.one_for_each([a, b, soft], 3) == [a, b, a, soft]
    assert adapters.one_for_each([soft], 2) == [soft, soft]
    assert adapters.one_for_each([], 2) == []


def test_buckets_hold_one_dtype_up_to_their_size():
    tensors = [gradpy.empty(n, device="meta") for n in (2, 2, 9, 1)] + [gradpy.empty(1, dtype=int, device="meta")]
    assert [[len(each) for each in bucket] for bucket in buckets(tensors, 16)] == [[2, 2], [9], [1], [1]]
