import collections

import pytest
import torch

import gradpy
from gradpy.utils import data
from gradpy.utils.data import DataLoader, Subset, TensorDataset


def stream(lib, count):
    class Stream(lib.IterableDataset):
        def __iter__(self):
            return iter(range(count))

        def __len__(self):
            return count

    return Stream()


@pytest.mark.parametrize(
    "make",
    [
        lambda lib: stream(lib, 7),
        lambda lib: stream(lib, 0),
        lambda lib: stream(lib, 4) + stream(lib, 2),
        lambda lib: lib.Subset(lib.Subset(range(10, 20), [9, 1, -2, 3]), range(1, 4)),
        lambda lib: lib.ConcatDataset([range(3), [], range(5, 9)]),
        lambda lib: lib.Subset(range(5), [4]) + lib.Subset(range(5), [2, 0]),
    ],
)
@pytest.mark.parametrize("options", [{"batch_size": 3}, {"batch_size": 3, "drop_last": True}, {"batch_size": None}])
def test_data_sets_match_pytorch(make, options):
    ours, theirs = (lib.DataLoader(make(lib), **options) for lib in (data, torch.utils.data))
    assert len(ours) == len(iter(ours)) == len(theirs)
    for _ in range(2):
        assert [gradpy.as_tensor(x, device="cpu").tolist() for x in ours] == [
            torch.as_tensor(x).tolist() for x in theirs
        ]


@pytest.mark.parametrize("lengths", [[3, 8], [11, 0], [0.5, 0.5], [0.7, 0.2, 0.1], [0.34, 0.33, 0.33], [1]])
def test_random_split(lengths):
    parts, again = (data.random_split(range(11), lengths, gradpy.Generator().manual_seed(1)) for _ in "ab")
    assert list(map(len, parts)) == list(map(len, torch.utils.data.random_split(range(11), lengths)))
    dealt = [i for part in parts for i in part]
    assert sorted(dealt) == list(range(11)) != dealt == [i for part in again for i in part.indices]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lib: lib.random_split(range(5), [2, 2]), "add up to 5"),
        (lambda lib: lib.random_split(range(5), [1.5, -0.5]), "negative"),
        (lambda lib: lib.ConcatDataset([]), "empty"),
        (lambda lib: lib.ConcatDataset([stream(lib, 1)]), "ChainDataset"),
        (lambda lib: lib.ConcatDataset([[1]])[1], "index 1"),
        (lambda lib: lib.ConcatDataset([[1]])[-2], "index -2"),
        (lambda lib: list(lib.ChainDataset([[1]])), "list"),
        (lambda lib: lib.DataLoader(stream(lib, 1), shuffle=True), "shuffle"),
        (lambda lib: lib.DataLoader([1], timeout=-1), "timeout"),
        (lambda lib: lib.DataLoader([1], prefetch_factor=2), "num_workers"),
        (lambda lib: lib.DataLoader([1], persistent_workers=True), "num_workers"),
        (lambda lib: lib.DataLoader([1], num_workers=1, multiprocessing_context="thread"), "spawn"),
        (lambda lib: lib.DataLoader([1], num_workers=1, multiprocessing_context=1), "context"),
        (lambda lib: lib.WeightedRandomSampler([[1.0]], 1), "1-D"),
        (lambda lib: lib.WeightedRandomSampler([1.0], 0), "num_samples"),
        (lambda lib: list(lib.WeightedRandomSampler([1.0], 2, False)), "replacement"),
    ],
)
def test_mistakes_raise_what_pytorch_raises(call, message):
    with pytest.raises(Exception) as expected:
        call(torch.utils.data)
    with pytest.raises(expected.type, match=message):
        call(data)


def test_weighted_sampling(device):
    counts = collections.Counter(data.WeightedRandomSampler(gradpy.tensor([1.0, 0, 3]), 4000))
    assert counts.keys() == {0, 2} and 900 < counts[0] < 1100
    assert sorted(data.WeightedRandomSampler([1, 0, 3, 9], 3, replacement=False)) == [0, 2, 3]


class Slices(data.Dataset):
    def __init__(self, x, y):
        self.x, self.y = x, y

    def __len__(self):
        return len(self.x)

    def __getitem__(self, i):
        return self.x[i], self.y[i]


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("kind", [Slices, TensorDataset])
def test_gpu_tensors_cost_one_launch_a_field_and_no_read(kind, workers, gpu, monkeypatch):
    x, y = gradpy.randn(200, 3), gradpy.arange(200)
    part, _ = data.random_split(Subset(kind(x, y), gradpy.arange(150)), [100, 50])
    before = gpu.stream.launches
    with monkeypatch.context() as patch:
        patch.setattr(type(gpu), "download", lambda *_: pytest.fail("the loader read from the GPU"))
        batches = list(DataLoader(part, 50, num_workers=workers))
    assert gpu.stream.launches - before <= (4 if kind is Slices else 8)
    assert [i for _, labels in batches for i in labels.tolist()] == part.indices
    assert all(rows.is_cuda and rows.tolist() == x[labels].tolist() for rows, labels in batches)


def test_a_subclass_of_subset_sees_its_samples():
    class Negated(Subset):
        def __getitem__(self, index):
            return -super().__getitem__(index)

    assert next(iter(DataLoader(Negated(range(9), [3, 5]), 2))).tolist() == [-3, -5]


def test_stack_dataset():
    stack = gradpy.utils.data.StackDataset
    assert list(stack("ab", [1, 2])) == [("a", 1), ("b", 2)] and stack(x="ab", y=[1, 2])[1] == {"x": "b", "y": 2}
    for args, kwargs in ((), {}), (["a"], {"y": "b"}), (["a", "bc"], {}):
        with pytest.raises(ValueError):
            stack(*args, **kwargs)
