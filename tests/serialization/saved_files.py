import argparse
import collections
import io
import pickle
import struct
import tarfile

import pytest
import torch

import gradpy
from gradpy.serialization import torch_writer

layouts = pytest.mark.parametrize("layout", ["zip", "legacy"])
formats = pytest.mark.parametrize("save", [gradpy.save, torch_writer.save], ids=["safetensors", "zip"])


def describe(value):
    """A form in which equal means the same types, values, order and devices."""
    if isinstance(value, (gradpy.Tensor, torch.Tensor)):
        elements = None if value.is_meta else repr(value.tolist())
        return type(value), value.dtype, value.shape, value.device, value.requires_grad, elements
    if isinstance(value, dict):
        return (
            type(value),
            isinstance(value, collections.defaultdict) and value.default_factory,
            describe(list(value.items())),
        )
    if isinstance(value, (list, tuple)):
        return type(value), [describe(each) for each in value]
    if isinstance(value, argparse.Namespace):
        return type(value), describe(vars(value))
    return type(value), repr(value)


def torch_saved(value, layout="zip", **options):
    file = io.BytesIO()
    torch.save(value, file, _use_new_zipfile_serialization=layout == "zip", **options)
    return file.getvalue()


def written(save, value, **options):
    save(value, file := io.BytesIO(), **options)
    return file.getvalue()


def in_pytorch(value, weights_only=False, **options):
    """What PyTorch makes of a file that gradpy wrote as `torch`."""
    return torch.load(io.BytesIO(written(torch_writer.save, value)), weights_only=weights_only, **options)


def loaded(data, *args, **options):
    return gradpy.load(io.BytesIO(data), *args, **options)


def first_layout():
    """A state dict as PyTorch 0.1 wrote it, which no current release can: a parameter, and a view of a window."""

    def pickles(*values):
        return b"".join(pickle.dumps(each, 2) for each in values)

    def tensor(key, storage, shape, strides, offset):
        numbers = struct.pack(f"<{2 * len(shape) + 2}q", len(shape), *shape, *strides, offset)
        return pickles((key, storage, torch.FloatTensor)) + numbers

    parts = {
        "sys_info": pickles({}),
        "pickle": (
            b"\x80\x02ccollections\nOrderedDict\n]("
            b"](U\x06weightctorch.nn.parameter\nParameter\n)\x81(U\x011QNN\x88\x89tbe"
            b"](U\x04meanU\x012Qe"
            b"e\x85R."
        ),
        "tensors": pickles(2) + tensor(1, 10, (2, 3), (3, 1), 0) + tensor(2, 11, (2,), (2,), 1),
        "storages": (
            pickles(1, (10, "cpu", torch.FloatStorage)) + struct.pack("<q6f", 6, *range(6)) + pickles([(11, 10, 2, 4)])
        ),
    }
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for name, data in parts.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()
