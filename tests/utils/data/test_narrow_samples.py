import numpy as np
import pytest

import gradpy
from gradpy.utils.data import DataLoader, TensorDataset, default_convert

NAMES = ["float16", "bfloat16", "int8", "int16", "uint16", "uint64", "float8_e4m3fn", "float8_e5m2"]


@pytest.mark.parametrize("workers", [0, 1])
def test_batches_keep_their_dtype(workers):
    arrays = {name: np.arange(4).astype(name).reshape(2, 2) for name in NAMES}
    samples = [
        {name: (x[i], x[i, 0], gradpy.from_numpy(x)[i], gradpy.from_numpy(x)[i, 0]) for name, x in arrays.items()}
        for i in range(2)
    ]
    (batch,) = DataLoader(samples, 2, num_workers=workers)
    for name, fields in batch.items():
        assert [(x.dtype.name, x.tolist()) for x in fields] == [(name, [[0, 1], [2, 3]]), (name, [0, 2])] * 2


@pytest.mark.parametrize("name", NAMES)
def test_single_samples_and_tensor_data_sets(name):
    tensor = default_convert(np.arange(4).astype(name))
    ((batch,),) = DataLoader(TensorDataset(tensor), 4)
    assert (batch.dtype.name, batch.tolist()) == (name, [0, 1, 2, 3])
