import collections

import numpy as np
import pytest
import torch

import gradpy
from gradpy.utils import data
from gradpy.utils.data import DataLoader, TensorDataset

Point = collections.namedtuple("Point", "x y")


def described(value):
    """Nested tensors of either library as plain values that keep their types."""
    if isinstance(value, (gradpy.Tensor, torch.Tensor)):
        return str(value.dtype).split(".")[-1], value.device.type, value.tolist()
    if isinstance(value, dict):
        return type(value), {key: described(each) for key, each in value.items()}
    return (type(value), [described(each) for each in value]) if isinstance(value, (list, tuple)) else value


def order(loader):
    return [i for batch in loader for i in batch.tolist()]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"batch_size": 3},
        {"batch_size": 3, "drop_last": True},
        {"batch_size": 9, "drop_last": True},
        {"batch_size": None},
        {"batch_size": 2, "sampler": [4, -1, 4]},
        {"batch_size": 2, "sampler": np.array([4, 0, 1])},
        {"batch_size": None, "sampler": [[0, 1], [2]]},
        {"batch_sampler": [[6], [1, 2]]},
        {"batch_size": 4, "collate_fn": len},
    ],
    ids=str,
)
def test_batches_match_pytorch(options):
    arrays = np.arange(42, dtype=np.float32).reshape(2, 3, 7).T, np.arange(7)
    ours, theirs = (
        lib.utils.data.DataLoader(lib.utils.data.TensorDataset(*map(lib.from_numpy, arrays)), **options)
        for lib in (gradpy, torch)
    )
    assert (len(ours), ours.batch_size) == (len(theirs), theirs.batch_size)
    assert described(list(ours)) == described(list(theirs))


@pytest.mark.parametrize("function", ["default_collate", "default_convert"])
@pytest.mark.parametrize(
    "batch",
    [
        [1, 2],
        [1.5, 2.0],
        [1, 2.5],
        [True, False],
        [np.float32(1), np.float32(2)],
        [np.ones((2, 2), np.uint8)] * 3,
        [("a", 1), ("b", 2)],
        [Point(1, [2.0, 3]), Point(4, [5.0, 6])],
        [collections.OrderedDict(a=np.ones(2), b={"c": 1})] * 2,
    ],
    ids=repr,
)
def test_collation_matches_pytorch(function, batch):
    assert described(getattr(data, function)(batch)) == described(getattr(torch.utils.data, function)(batch))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lib: lib.DataLoader([1], 0), "batch_size"),
        (lambda lib: lib.DataLoader([1], True), "batch_size"),
        (lambda lib: lib.DataLoader([1], drop_last=1), "drop_last"),
        (lambda lib: lib.DataLoader([1], None, drop_last=True), "drop_last"),
        (lambda lib: lib.DataLoader([1], shuffle=True, sampler=[0]), "shuffle"),
        (lambda lib: lib.DataLoader([1], 2, batch_sampler=[[0]]), "batch_sampler"),
        (lambda lib: lib.DataLoader([1], num_workers=-1), "num_workers"),
        (lambda lib: lib.DataLoader([], shuffle=True), "empty"),
        (lambda lib: setattr(lib.DataLoader([1]), "batch_size", 2), "batch_size"),
        (lambda lib: lib.RandomSampler([1], replacement=1), "replacement"),
        (lambda lib: lib.RandomSampler([1], num_samples=0), "num_samples"),
        (lambda lib: lib.TensorDataset(np.ones(2)), "ndarray"),
        (lambda lib: lib.Dataset()[0], "__getitem__"),
        (lambda lib: lib.default_collate([[1], [1, 2]]), "equal size"),
        (lambda lib: lib.default_collate([np.ones(1), np.ones(2)]), "equal size"),
        (lambda lib: lib.default_collate([None]), "NoneType"),
        (lambda lib: lib.default_collate([np.array(["a"])]), "U1"),
    ],
)
def test_mistakes_raise_what_pytorch_raises(call, message):
    with pytest.raises(Exception) as expected:
        call(torch.utils.data)
    with pytest.raises(expected.type, match=message):
        call(data)


def test_other_mistakes(device):
    with pytest.raises(AssertionError, match=r"\[2, 3\]"):
        TensorDataset(gradpy.ones(2), gradpy.ones(3))
    with pytest.raises(IndexError, match="index 2"):
        list(DataLoader(TensorDataset(gradpy.ones(2)), sampler=[2]))


def test_a_tensor_dataset_is_read_a_batch_at_a_time(device, gpu, monkeypatch):
    x, y = gradpy.randn(200, 3), gradpy.arange(200)
    before = gpu.stream.launches
    with monkeypatch.context() as patch:
        patch.setattr(type(gpu), "download", lambda *_: pytest.fail("the loader read from the GPU"))
        batches = list(DataLoader(TensorDataset(x, y), 100, shuffle=True, pin_memory=True))
    assert gpu.stream.launches - before <= (8 if device == "gpu" else 0)
    for rows, labels in batches:
        assert rows.device == labels.device == x.device
        assert rows.tolist() == x[labels].tolist()


def test_batches_are_copies_that_keep_their_history(device):
    x, y = gradpy.ones(3, requires_grad=True), gradpy.ones(3)
    ((rows, labels),) = DataLoader(TensorDataset(x, y), batch_sampler=[gradpy.tensor([0, 0, 2])])
    rows.sum().backward()
    labels.zero_()
    assert (x.grad.tolist(), y.tolist()) == ([2, 0, 1], [1, 1, 1])


def test_subclasses_see_their_samples():
    class Doubled(TensorDataset):
        def __getitem__(self, index):
            return super().__getitem__(index)[0] * 2

    class Bulk(TensorDataset):
        def __getitems__(self, indices):
            return [-i for i in indices]

    assert order(DataLoader(Doubled(gradpy.arange(3)), 2)) == [0, 2, 4]
    assert order(DataLoader(Bulk(gradpy.arange(3)), 2)) == [0, -1, -2]


def test_only_fetching_defaults_to_cpu(gpu):
    class Noise(data.Dataset):
        def __getitem__(self, index):
            return gradpy.randn(2) + index

    before = gpu.stream.launches
    seen = [(batch.device.type, gradpy.get_default_device().type) for batch in DataLoader(Noise(), 2, sampler=range(4))]
    assert seen == [("cpu", "gpu")] * 2
    assert gpu.stream.launches == before


def test_shuffling_follows_the_seed_and_the_state():
    loader = DataLoader(range(50), 8, shuffle=True)
    gradpy.manual_seed(1)
    first, state, second = order(loader), gradpy.get_rng_state(), order(loader)
    assert sorted(first) == list(range(50)) != first != second
    gradpy.set_rng_state(state)
    assert order(loader) == second
    gradpy.manual_seed(1)
    assert order(loader) == first


def test_a_generator_leaves_the_default_one_alone():
    state = gradpy.get_rng_state()
    first, second = (order(DataLoader(range(50), 8, True, generator=gradpy.Generator().manual_seed(3))) for _ in "ab")
    assert first == second != sorted(first)
    assert gradpy.get_rng_state().equal(state)


def test_random_samplers():
    drawn = list(data.RandomSampler(range(5), num_samples=12))
    assert len(drawn) == 12 and sorted(drawn[:5]) == sorted(drawn[5:10]) == list(range(5))
    drawn = list(data.RandomSampler(range(50), replacement=True))
    assert len(drawn) == 50 and set(drawn) < set(range(50))
    drawn = list(data.SubsetRandomSampler(gradpy.arange(10, 40)))
    assert sorted(drawn) == list(range(10, 40)) != drawn
