"""Checks that every rank runs. One job runs them all, since starting one takes seconds."""

import copy
import gc
import os
import pickle
import sys
import warnings
from datetime import timedelta
from pathlib import Path

import pytest

import gradpy
import gradpy.distributed as dist
import gradpy.nn.functional as F
from gradpy import nn
from gradpy.core import dtypes
from gradpy.distributed import ReduceOp
from gradpy.nn.parallel import DistributedDataParallel as DDP
from gradpy.testing import assert_close
from gradpy.utils.data import DataLoader, DistributedSampler, TensorDataset

CHECKS = {}
DTYPES = [gradpy.float32, gradpy.float64, gradpy.int64, gradpy.int32, gradpy.uint8, gradpy.bool]
rank, size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


def check(function):
    CHECKS[function.__name__] = function
    return function


def mlp(seed=0):
    gradpy.manual_seed(seed)
    return nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4))


def batch(seed):
    """The whole batch, and this rank's part."""
    whole = gradpy.randn(4 * size, 4, generator=gradpy.Generator().manual_seed(seed))
    return whole, whole[4 * rank : 4 * rank + 4]


def loss(model, x):
    return F.mse_loss(model(x), x)


def assert_same_grads(model, alone):
    for one, other in zip(model.parameters(), alone.parameters(), strict=True):
        assert (one.grad is None) == (other.grad is None)
        if one.grad is not None:
            assert_close(one.grad, other.grad, atol=1e-5, rtol=0)


def everyones(value):
    values = [None] * size
    dist.all_gather_object(values, value)
    return values


@check
def knows_its_place():
    assert (dist.get_rank(), dist.get_world_size(), dist.get_backend()) == (rank, size, "nccl")
    assert os.environ["LOCAL_RANK"] == str(rank) == str(dist.get_node_local_rank())
    assert dist.is_backend_available(dist.Backend.default_device_backend_map["cpu"])
    assert isinstance(ReduceOp.SUM, ReduceOp.RedOpType) and not dist.is_torchelastic_launched()
    if gradpy.cuda.is_available():
        assert gradpy.ones(1).device == gradpy.device("cuda", rank)


@check
def reductions():
    rows = gradpy.tensor([[3 + r, -6 - 3 * r, 5] for r in range(size)], device="cpu")
    wanted = {"SUM": rows.sum(0), "PRODUCT": rows.prod(0), "MIN": rows.amin(0), "MAX": rows.amax(0)}
    for name, result in (wanted | {"AVG": rows.float().mean(0)}).items():
        for dtype in gradpy.float32, gradpy.int64:
            x = rows[rank].to(dtype, copy=True)
            assert dist.all_reduce(x, ReduceOp[name]) is None
            assert_close(x, result.to(dtype))
    for op, result in (ReduceOp.BOR, 2**size - 1), (ReduceOp.BXOR, 2**size - 1), (ReduceOp.BAND, size == 1):
        x = gradpy.tensor(1 << rank)
        assert dist.all_reduce(x, op, async_op=True).wait() and x.item() == result
    x = gradpy.tensor(gradpy.nan if rank == 0 else 1.0, device="cpu")
    dist.all_reduce(x, ReduceOp.MAX)
    assert x.isnan()
    x = gradpy.ones(2, device="cpu", requires_grad=True)
    dist.reduce(x, size - 1)
    assert x.tolist() == [size if rank == size - 1 else 1] * 2


@check
def every_dtype_and_layout():
    views = [lambda x: x, lambda x: x.T, lambda x: x[:, ::2], lambda x: x[0, ::2], lambda x: x[1, 1], lambda x: x[:0]]
    for dtype in DTYPES:
        for device in ["cpu", "gpu"] if gradpy.cuda.is_available() and dtype is not gradpy.float64 else ["cpu"]:
            bases = [((gradpy.arange(6, device="cpu") + r) % 3).view(2, 3).to(dtype) for r in range(size)]
            for view in views if device == "cpu" else views[2:3]:
                parts = [view(each) for each in bases]
                x, expected = bases[rank].to(device, copy=True), bases[rank].clone()
                dist.all_reduce(view(x))
                view(expected).copy_(gradpy.stack(parts).sum(0))
                assert x.tolist() == expected.tolist()
                x = view(bases[rank].to(device, copy=True))
                gathered = [gradpy.empty_like(x) for _ in range(size)]
                dist.all_gather(gathered, x)
                assert [each.tolist() for each in gathered] == [each.tolist() for each in parts]
                dist.broadcast(x, size - 1)
                assert x.tolist() == parts[-1].tolist()
                dist.scatter(x, parts if rank == 0 else None)
                assert x.tolist() == parts[rank].tolist()


@check
def narrow_dtypes():
    for dtype in (each for each in dtypes.ALL.values() if each not in DTYPES and not each.is_complex):
        rows = gradpy.tensor([[2**r, 1] for r in range(size)], device="cpu")
        wanted = {"SUM": rows.sum(0), "PRODUCT": rows.prod(0), "MIN": rows.amin(0), "MAX": rows.amax(0)}
        for name, result in (wanted | {"AVG": rows.float().mean(0)}).items():
            x = rows[rank].to(dtype)
            dist.all_reduce(x, ReduceOp[name])
            assert_close(x, result.to(dtype), rtol=0, atol=0)
        raw = [(gradpy.arange(256, device="cpu") + r).to(gradpy.uint8) for r in range(size)]  # with NaNs' payloads
        parts = [each.view(dtype) for each in raw]
        joined, x = parts[0].new_empty(size, len(parts[0])), parts[rank].clone()
        dist.all_gather_into_tensor(joined, x)
        assert joined.view(gradpy.uint8).equal(gradpy.stack(raw))
        dist.gather(x, list(joined.zero_()) if rank == 0 else None)
        assert rank or joined.view(gradpy.uint8).equal(gradpy.stack(raw))
        dist.broadcast(x, size - 1)
        assert x.view(gradpy.uint8).equal(raw[-1])
        dist.scatter(x, parts if rank == 0 else None)
        assert x.view(gradpy.uint8).equal(raw[rank])


@check
def complex_numbers():
    for dtype in gradpy.complex64, gradpy.complex128:
        x = gradpy.tensor([rank + 2j * rank], dtype=dtype, device="cpu")
        dist.all_gather_into_tensor(joined := x.new_empty(size), x[0])
        dist.all_reduce(x, ReduceOp.AVG)
        assert joined.tolist() == [r + 2j * r for r in range(size)] and x.item() == (size - 1) * (0.5 + 1j)
    with pytest.raises(RuntimeError, match="MAX"):
        dist.all_reduce(x, ReduceOp.MAX)


@check
def narrow_sums_round_once():
    x = gradpy.tensor(1.0 if rank else 256.0, dtype=gradpy.bfloat16)
    dist.all_reduce(x)
    assert x.item() == (258 if size == 3 else 256)
    for dtype, large in (gradpy.float16, 60000), (gradpy.int8, -100), (gradpy.uint8, 200):
        x = gradpy.tensor([large], dtype=dtype, device="cpu")
        dist.all_reduce(x, ReduceOp.AVG)
        assert x.item() == large
    if size > 1:
        with pytest.raises(RuntimeError, match=r"bfloat16.* float16"):
            dist.all_reduce(gradpy.ones(1, dtype=gradpy.float16 if rank else gradpy.bfloat16, device="cpu"))


@check
def trains_in_16_bits():
    with gradpy.device("cpu"):
        model, alone, (whole, mine) = DDP(mlp(rank).bfloat16()), mlp().bfloat16(), batch(0)
        loss(model, mine.bfloat16()).backward()
        loss(alone, whole.bfloat16()).backward()
        assert_close(*([p.grad for p in each.parameters()] for each in (model, alone)), rtol=0.02, atol=0.005)


@check
def an_overflow_on_one_rank_skips_the_step_on_all():
    with gradpy.device("cpu"):
        model, scaler, (_, mine) = DDP(mlp()), gradpy.amp.GradScaler("cpu", init_scale=64), batch(0)
        optimizer = gradpy.optim.SGD(model.parameters(), 0.1)
        for factor in 1 if rank else 1e9, 1:
            assert model.module[0].weight.equal(mlp()[0].weight)
            optimizer.zero_grad()
            with gradpy.autocast("cpu", gradpy.float16):
                value = loss(model, mine) * factor
            scaler.scale(value).backward()
            scaler.step(optimizer)
            scaler.update()
        weight = model.module[0].weight
        assert not weight.equal(mlp()[0].weight)
        assert everyones((scaler.get_scale(), weight.tolist())) == [(32, weight.tolist())] * size


@check
def gathering():
    x, joined = gradpy.full((2,), rank, device="cpu"), gradpy.empty(size, 2, dtype=gradpy.int64, device="cpu")
    dist.all_gather_into_tensor(joined, x)
    parts = [gradpy.empty_like(x) for _ in range(size)] if rank == 0 else None
    dist.gather(x, parts)
    assert joined.tolist() == [[r, r] for r in range(size)]
    assert rank or gradpy.stack(parts).equal(joined)


@check
def objects():
    assert everyones("x" * rank) == ["x" * r for r in range(size)]
    assert sum(everyones(gradpy.tensor(1.0))).item() == size  # each arrives on this rank's GPU
    items = [rank, {"rank": rank}]
    dist.broadcast_object_list(items, src=size - 1)
    assert items == [size - 1, {"rank": size - 1}]
    gathered, mine = [None] * size if rank == 0 else None, [None]
    dist.gather_object(-rank, gathered)
    dist.scatter_object_list(mine, gathered)
    assert mine == [-rank]


@check
def messages_go_round_a_ring():
    if size == 1:
        return
    after, before = (rank + 1) % size, (rank - 1) % size
    for count, dtype in (0, gradpy.bool), (3, gradpy.bfloat16), (300_000, gradpy.int64):
        mine, room = gradpy.full((count,), rank, dtype=dtype), gradpy.ones(count, 2, dtype=dtype, device="cpu")
        for work in dist.batch_isend_irecv(
            [dist.P2POp(dist.isend, mine, after), dist.P2POp(dist.irecv, room[:, 0], before)]
        ):
            assert work.wait() and work.is_completed()
        assert (room[:, 0] == before).all() and (room[:, 1] == 1).all()
    works = [dist.isend(gradpy.tensor(10.0 * rank + tag), after, tag=tag) for tag in (1, 2)]
    for tag in 2, 1:
        assert dist.recv(x := gradpy.zeros(1), tag=tag) == before and x.item() == 10 * before + tag
    assert all(each.wait() for each in works)
    if rank == 0:
        dist.send_object_list(["x" * 100_000, 5], group_dst=1)
    elif rank == 1:
        assert dist.recv_object_list(items := [None, None]) == 0 and items == ["x" * 100_000, 5]


@check
def a_message_that_does_not_fit_or_is_late_raises():
    x = gradpy.zeros(2, device="cpu")
    with pytest.raises(ValueError, match="another rank"):
        dist.send(x, rank)
    if size == 1:
        return
    hasty = dist.new_group([0, 1], timedelta(seconds=0.05))
    if rank == 1:
        with pytest.raises(RuntimeError, match="recv timed out"):
            dist.recv(x, 0, hasty)
    dist.barrier()
    if rank == 0:
        dist.isend(x + 7, 1, hasty)
        for each in x.int(), x[:1], x.repeat(100_000):
            dist.send(each, 1)
    elif rank == 1:
        assert dist.irecv(x, 0, hasty).wait(timedelta(minutes=1))
        for words in "2 int32 elements into a tensor of 2 float32", "1 float32", "larger than the tensor":
            with pytest.raises(RuntimeError, match=words):
                dist.recv(x, 0)
        assert x.tolist() == [7, 7]


@check
def parts_for_each_rank():
    with gradpy.device("cpu"):
        mine, part = gradpy.arange(2.0 * size) + rank, gradpy.empty(2)
        wanted = [size * (2 * rank + i) + sum(range(size)) for i in range(2)]
        dist.reduce_scatter_tensor(part, mine)
        assert part.tolist() == wanted
        dist.reduce_scatter(part, list(mine.split(2)), ReduceOp.AVG)
        assert (part * size).tolist() == wanted
        dist.all_to_all_single(mine, mine)
        assert mine.tolist() == [2 * rank + i + r for r in range(size) for i in range(2)]
        received = [gradpy.empty(rank, dtype=gradpy.bfloat16) for _ in range(size)]
        dist.all_to_all(received, [gradpy.full((r,), rank).bfloat16() for r in range(size)])
        assert [each.tolist() for each in received] == [[r] * rank for r in range(size)]


@check
def collectives_with_gradients():
    functional, total = dist.nn.functional, size * (size + 1) / 2
    for exchange, wanted in [
        (functional.all_reduce, [total] * size),
        (lambda x: functional.all_gather(x)[-1], [total * (rank == size - 1)] * size),
        (lambda x: functional.broadcast(x, 0), [total * (rank == 0)] * size),
        (lambda x: functional.reduce_scatter(x.new_empty(()), x.unbind()), list(range(1, size + 1))),
        (lambda x: functional.all_to_all_single(x.new_empty(size), x), list(range(1, size + 1))),
    ]:
        x = gradpy.ones(size, device="cpu", requires_grad=True)
        (exchange(x) * (rank + 1)).sum().backward()
        assert x.grad.tolist() == wanted


@check
def smaller_groups():
    members = sorted({min(1, size - 1), size - 1})
    group, x = dist.new_group(members), gradpy.tensor([rank], device="cpu")
    dist.broadcast(x, members[-1], group)
    dist.all_reduce(x, group=group)
    assert x.item() == (members[-1] * len(members) if rank in members else rank)
    assert dist.get_rank(group) == (members.index(rank) if rank in members else -1)
    assert dist.get_process_group_ranks(group) == members
    assert dist.get_global_rank(group, dist.get_group_rank(group, members[-1])) == members[-1]
    assert dist.get_process_group_ranks(dist.new_subgroups(1)[0]) == [rank]
    dist.destroy_process_group(group)
    with pytest.raises(ValueError, match="destroyed"):
        dist.barrier(group)
    dist.barrier(dist.group.WORLD)


@check
def bad_arguments():
    x = gradpy.ones(2, device="cpu")
    for kind, words, call in [
        (TypeError, "expected a Tensor", lambda: dist.all_reduce([1.0])),
        (TypeError, "ReduceOp", lambda: dist.all_reduce(x, "sum")),
        (RuntimeError, "BAND", lambda: dist.all_reduce(x, ReduceOp.BAND)),
        (RuntimeError, "meta", lambda: dist.all_reduce(x.to("meta"))),
        (ValueError, "src=9", lambda: dist.broadcast(x, 9)),
        (RuntimeError, "for each of", lambda: dist.all_gather([], x)),
        (ValueError, "int64", lambda: dist.all_gather([x.long()] * size, x)),
        (RuntimeError, r"\[1\]", lambda: dist.all_gather([x[:1]] * size, x)),
        (ValueError, "twice", dist.init_process_group),
        (RuntimeError, "requires a gradient", lambda: DDP(nn.ReLU())),
        (RuntimeError, "lazy", lambda: DDP(nn.LazyLinear(2))),
        (ValueError, "one device", lambda: DDP(mlp(), device_ids=[0, 1])),
        (ValueError, "are on cpu", lambda: DDP(mlp().cpu(), device_ids=[0])),
    ]:
        with pytest.raises(kind, match=words):
            call()


@check
def ranks_that_differ_raise_and_can_go_on():
    if size == 1:
        return
    with pytest.raises(RuntimeError, match=r"rank 0 called all_reduce\(SUM\) of float32 \[1\], and rank 1 .* \[2\]"):
        dist.all_reduce(gradpy.ones(rank + 1, device="cpu"))
    with pytest.raises(RuntimeError, match=r"rank 0 called barrier, and rank 1 called broadcast"):
        dist.broadcast(gradpy.ones(1, device="cpu"), 0) if rank else dist.barrier()
    with pytest.raises(RuntimeError, match=r"rank 0 has weight .*\[1, 4\].* rank 1 has weight .*\[2, 4\]"):
        DDP(nn.Linear(4, rank + 1))
    with pytest.raises(RuntimeError, match="rank 1 has bias"):
        DDP(nn.Linear(4, 4, bias=rank > 0))
    dist.barrier()


def train_step(model, optimizer, x):
    optimizer.zero_grad()
    loss(model, x).backward()
    optimizer.step()


def assert_trains_as_one_process(model, step=train_step):
    alone = mlp(0)
    optimizers = [gradpy.optim.Adam(each.parameters(), lr=0.01) for each in (model, alone)]
    for seed in range(5):
        whole, part = batch(seed)
        step(model, optimizers[0], part)
        train_step(alone, optimizers[1], whole)
    for one, other in zip(model.parameters(), alone.parameters()):
        assert_close(one, other, atol=1e-4, rtol=0)
    first, *others = everyones([each.tolist() for each in model.parameters()])
    assert all(each == first for each in others)


@check
def two_ranks_match_one_process_at_twice_the_batch():
    assert_trains_as_one_process(DDP(mlp(rank)))
    assert_trains_as_one_process(DDP(mlp(rank), bucket_cap_mb=90 / 2**20))


@check
def compiled_steps():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert_trains_as_one_process(DDP(mlp(rank)), gradpy.compile(train_step))
    assert ["communicates" in str(each.message) for each in caught] == [True] * (size > 1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert_trains_as_one_process(gradpy.compile(DDP(mlp(rank))))
    assert_trains_as_one_process(DDP(gradpy.compile(mlp(rank))))


@check
def gradient_accumulation():
    model, alone = DDP(mlp()), mlp()
    with model.no_sync():
        loss(model, batch(0)[1]).backward()
    assert len(set(everyones(model.module[0].bias.grad.sum().item()))) == size
    loss(model, batch(1)[1]).backward()
    loss(model, batch(2)[1]).backward()
    for seed in range(3):
        loss(alone, batch(seed)[0]).backward()
    assert_same_grads(model, alone)


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        gradpy.manual_seed(0)
        self.first, self.tied, self.rare, self.never, self.frozen = (nn.Linear(4, 4) for _ in range(5))
        self.tied.weight = self.first.weight
        self.frozen.requires_grad_(False)

    def forward(self, x, rare):
        x = self.frozen(self.tied(self.first(x)))
        self.kept = (self.rare(x) if rare else x).square().mean()  # not returned, so only the parameters see it


@check
def unused_frozen_and_tied_parameters():
    model, alone = DDP(Branches()), Branches()
    for unfrozen in False, True:
        for each in model.module, alone:
            each.zero_grad()
            each.frozen.requires_grad_(unfrozen)
        whole, part = batch(0)
        model(part, rare=rank == 0)
        model.module.kept.backward()
        for r in range(size):
            alone(whole[4 * r : 4 * r + 4], rare=r == 0)
            (alone.kept / size).backward()
        assert_same_grads(model, alone)
        assert model.module.never.weight.grad is None


@check
def other_ways_to_differentiate():
    def penalised(model, x):
        x = x.clone().requires_grad_()
        (slope,) = gradpy.autograd.grad(model(x).sum(), x, create_graph=True)
        slope.square().mean().backward()

    def twice(model, x):
        first, second = loss(model, x), loss(model, x * 2)
        first.backward()
        second.backward()

    def recomputed(model, x):
        gradpy.utils.checkpoint.checkpoint(loss, model, x).backward()

    def chosen(model, x):
        loss(model, x).backward(inputs=list(model.parameters())[:2])

    with gradpy.device("cpu"):
        for way in penalised, twice, recomputed, chosen, lambda model, x: loss(model, x).backward(create_graph=True):
            model, alone, (whole, part) = DDP(mlp()), mlp(), batch(0)
            way(model, part)
            way(alone, whole)
            assert_same_grads(model, alone)


@check
def buffers_follow_rank_0():
    with gradpy.device("cpu"):
        for follows in True, False:
            module = nn.BatchNorm1d(4)
            module.register_buffer("expanded", gradpy.tensor([rank]).expand(3))
            model = DDP(module, broadcast_buffers=follows)
            (loss(model, batch(0)[1]) + loss(model, batch(1)[1])).backward()
            with gradpy.no_grad():
                model.eval()(batch(0)[1])
                if rank == 0:
                    model(batch(0)[1])  # only the first call after training communicates
            assert len(set(everyones(module.running_mean.sum().item()))) == (1 if follows else size)
            assert module.expanded.tolist() == [0 if follows else rank] * 3


@check
def synchronised_batch_norm_matches_one_process():
    def network(**options):
        gradpy.manual_seed(0)
        return nn.Sequential(nn.Conv1d(2, 3, 1), nn.BatchNorm1d(3, **options), nn.Tanh())

    for device, sizes, options in (None, [2, 5, 1], {}), ("cpu", [3, 0, 2], {"momentum": None, "affine": False}):
        model, alone = nn.SyncBatchNorm.convert_sync_batchnorm(network(**options)), network(**options)
        model, alone = DDP(model.to(device)), alone.to(device)
        whole, weights = (gradpy.randn(sum(sizes[:size]), channels, 4, device=device) for channels in (2, 3))
        mine = slice(sum(sizes[:rank]), sum(sizes[: rank + 1]))
        x, part = (whole + 3).requires_grad_(), (whole[mine] + 3).requires_grad_()
        y, wanted = model(part), alone(x)
        (y * weights[mine]).mean((1, 2)).sum().backward()
        ((wanted * weights).mean((1, 2)).sum() / size).backward()
        assert_close((y, part.grad / size), (wanted[mine], x.grad[mine]), atol=1e-5, rtol=0)
        assert_same_grads(model, alone)
        assert_close(model.module.state_dict(), alone.state_dict())
        if rank == 0:  # evaluation does not communicate
            assert_close(model.module.eval()(whole), alone.eval()(whole))


@check
def copies_and_unwrapped_modules():
    with gradpy.device("cpu"):
        model, alone, (whole, part) = DDP(mlp()), mlp(), batch(0)
        assert list(model.state_dict()) == [f"module.{name}" for name in alone.state_dict()]
        loss(alone, whole).backward()
        for each in copy.deepcopy(model), pickle.loads(pickle.dumps(model)), model:
            loss(each, part).backward()
            assert_same_grads(each, alone)
        if rank == 0:
            loss(model.module, part).backward()
        module = model.module
        model(part)
        del model, each
        gc.collect()
        if rank == 0:
            loss(module, part).backward()


@check
def ranks_on_different_devices():
    module = mlp(rank).cpu() if rank else mlp()
    model, alone, (whole, part) = DDP(module), mlp(), batch(0)
    loss(model, part.to(model.device)).backward()
    loss(alone, whole).backward()
    assert_same_grads(model.cpu(), alone.cpu())


def calls_a_collective(samples):
    dist.barrier()


@check
def loader_workers():
    data = TensorDataset(gradpy.arange(12, device="cpu"))
    for context in "fork", "spawn":
        loader = DataLoader(data, 2, sampler=DistributedSampler(data), num_workers=1, multiprocessing_context=context)
        seen = [everyones(x.tolist()) for (x,) in loader]
        assert sorted(i for step in seen for part in step for i in part) == list(range(12))
    if size > 1:
        with pytest.raises(RuntimeError, match="loader's worker"):
            next(iter(DataLoader(data, num_workers=1, collate_fn=calls_a_collective, multiprocessing_context="fork")))


@check
def starts_again():
    dist.destroy_process_group()
    assert not dist.is_initialized()
    with pytest.raises(ValueError, match="init_process_group"):
        dist.get_rank()
    dist.init_process_group("cpu:gloo,cuda:nccl", rank=rank, world_size=size)
    assert everyones(rank) == list(range(size))


if __name__ == "__main__":
    dist.init_process_group("nccl")
    for name, function in CHECKS.items():
        function()
        (Path(sys.argv[1]) / f"{name}.{rank}").touch()
