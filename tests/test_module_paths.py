"""Definitions are at PyTorch's paths, and pickles that name their earlier paths still load."""

import importlib
import pickle

import pytest

import gradpy


def find(package, path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f"{package}.{module}"), name)


@pytest.mark.parametrize(
    "path",
    [
        "amp.autocast_mode.autocast", "amp.grad_scaler.GradScaler", "autograd.grad_mode.no_grad",
        "cuda.amp.autocast_mode.autocast", "cuda.amp.grad_scaler.GradScaler", "distributed.distributed_c10d.get_rank",
        "nn.common_types._size_2_t", "nn.modules.fold.Unfold", "nn.modules.pixelshuffle.PixelShuffle",
        "nn.modules.sparse.Embedding", "nn.modules.upsampling.Upsample", "nn.utils.spectral_norm.SpectralNorm",
        "nn.utils.weight_norm.WeightNorm", "optim.adamw.AdamW", "optim.swa_utils.SWALR",
        "utils.data._utils.collate.default_collate", "utils.data._utils.worker.WorkerInfo",
        "utils.hooks.RemovableHandle",
    ],
)  # fmt: skip
def test_pytorchs_path(path):
    assert find("torch", path) and find("gradpy", path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("amp.GradScaler", "amp.grad_scaler"),
        ("compat.sparse.SparseMatrix", "sparse"),
        ("compat.special.entr", "special"),
        ("compat.swa_utils.AveragedModel", "optim.swa_utils"),
        ("cuda.amp.autocast", "cuda.amp.autocast_mode"),
        ("nn.modules.embedding.EmbeddingBag", "nn.modules.sparse"),
        ("nn.modules.resampling.Fold", "nn.modules.fold"),
        ("nn.modules.resampling.PixelUnshuffle", "nn.modules.pixelshuffle"),
        ("nn.modules.resampling.Upsample", "nn.modules.upsampling"),
        ("nn.utils.normed_weights._SpectralNorm", "nn.utils.spectral_norm"),
        ("nn.utils.normed_weights._WeightNorm", "nn.utils.weight_norm"),
        ("optim.adam.AdamW", "optim.adamw"),
    ],
)
def test_earlier_path_unpickles(old, new):
    module, _, name = old.rpartition(".")
    loaded = pickle.loads(f"cgradpy.{module}\n{name}\n.".encode())
    assert loaded is find("gradpy", f"{new}.{name.removeprefix('_')}")


def test_a_device_that_was_pickled_as_its_slots():
    data = (
        b"\x80\x02cgradpy.core.devices\ndevice\n)\x81N}(X\x05\x00\x00\x00indexK\x01X\x04\x00\x00\x00type"
        b"cgradpy.core.devices\n_GpuType\nX\x03\x00\x00\x00gpu\x85\x81u\x86b."
    )
    assert pickle.loads(data) == gradpy.device("gpu:1")
