import io
import json
from itertools import product

import numpy as np
import pytest
import safetensors.torch
import torch
from saved_files import layouts, loaded, torch_saved

import gradpy
from gradpy.core import dtypes
from gradpy.serialization import container

every_dtype = pytest.mark.parametrize("name", dtypes.ALL)
IN_SAFETENSORS = [name for name in dtypes.ALL if name != "complex128"]


def patterns(name):
    """Bytes that hold every value of an 8-bit type, and NaNs and subnormals of the others."""
    raw = np.concatenate([np.arange(256), [255] * 8, np.random.default_rng(0).integers(0, 256, 248)]).astype("uint8")
    return raw & 1 if name == "bool" else raw


def bits(tensor):
    if isinstance(tensor, torch.Tensor):
        return str(tensor.dtype).split(".")[1], tensor.contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()
    return tensor.dtype.name, tensor.numpy(force=True).tobytes()


def saved(value):
    file = io.BytesIO()
    gradpy.save(value, file)
    return file.getvalue()


def version(data):
    return json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["gradpy.format"]


@every_dtype
@pytest.mark.filterwarnings("ignore:GPUs have no float64")
def test_checkpoints_keep_every_bit(device, name):
    dtype, values = dtypes.named(name), patterns(name).view(name)
    whole = gradpy.tensor(values)
    state = [whole, whole[1::3], whole[3], whole[:0]]
    *tensors, meta, kind, array, scalar = loaded(saved([*state, whole.to("meta"), dtype, values[::2], values[1]]))
    assert [(bits(x), x.shape, x.device) for x in tensors] == [(bits(x), x.shape, x.device) for x in state]
    assert meta.is_meta and meta.dtype is kind is dtype
    assert (array.dtype, array.tobytes()) == (values.dtype, values[::2].tobytes())
    assert (type(scalar), scalar.tobytes()) == (values.dtype.type, values[1].tobytes())


@pytest.mark.parametrize("name", IN_SAFETENSORS)
def test_pytorch_opens_a_flat_dict(name, tmp_path):
    ours = gradpy.from_numpy(patterns(name).view(name))
    gradpy.save({"w": ours}, tmp_path / "flat")
    assert bits(safetensors.torch.load_file(tmp_path / "flat")["w"]) == bits(ours)


@pytest.mark.parametrize(
    ("layout", "name"), [*product(["zip", "legacy"], dtypes.ALL), *product(["safetensors"], IN_SAFETENSORS)]
)
def test_pytorchs_files_keep_every_bit(layout, name):
    tensor = torch.from_numpy(patterns(name)).view(getattr(torch, name)).clone()
    state = {"all": tensor, "one": tensor[3].clone(), "none": tensor[:0].clone()}
    ours = loaded(safetensors.torch.save(state) if layout == "safetensors" else torch_saved(state, layout))
    assert {key: (bits(x), x.shape) for key, x in ours.items()} == {key: (bits(x), x.shape) for key, x in state.items()}


@layouts
@pytest.mark.parametrize("name", ["float16", "bfloat16", "int8", "uint16", "float8_e4m3fn"])
def test_pytorchs_views_meta_tensors_dtypes_and_arrays(device, layout, name):
    whole, array = torch.arange(15.0).to(getattr(torch, name)).view(3, 5), np.arange(3).astype(name)
    state = [whole, whole[1:, 1::2], whole.to("meta"), whole.dtype, array, array[1]]
    base, view, meta, dtype, values, scalar = loaded(torch_saved(state, layout), device)
    assert base.dtype is view.dtype is meta.dtype is dtype is dtypes.named(name)
    assert (view.device.type, view.tolist()) == (device, [[6, 8], [11, 13]])
    view.zero_()
    assert base[1].tolist() == [5, 0, 7, 0, 9]
    assert (values.dtype, values.tolist(), type(scalar)) == (array.dtype, [0, 1, 2], array.dtype.type)


def test_the_oldest_format_that_fits_is_written():
    first = [gradpy.ones(1), gradpy.ones(1).half(), np.ones(1, "int8"), np.ones(1, ">u8"), gradpy.bfloat16]
    second = [gradpy.ones(1).bfloat16(), np.ones(1, "float8_e5m2"), gradpy.int8, gradpy.ones(1, device="meta").half()]
    assert version(saved([*first, gradpy.ones(1, device="meta")])) == "1"
    assert [version(saved(each)) for each in second] == ["2"] * 4


def test_other_dtypes_are_refused_by_name():
    with pytest.raises(TypeError, match="int4"):
        saved(np.ones(2, "int4"))
    with pytest.raises(RuntimeError, match="unknown dtype 'float7'"):
        loaded(container.pack('{"type":"dtype","value":"float7"}', {}))
    with pytest.raises(RuntimeError, match="float4_e2m1fn_x2"):
        loaded(torch_saved(torch.zeros(2, dtype=torch.uint8).view(torch.float4_e2m1fn_x2)))


@pytest.mark.parametrize(("stored", "used"), [("bfloat16", "float32"), ("float32", "float16")])
def test_state_takes_the_dtype_of_what_loads_it(on_cpu, stored, used):
    def start(lib, name):
        model = lib.nn.BatchNorm1d(2).to(getattr(lib, name))
        return model, lib.optim.Adam(model.parameters())

    def dtypes_after_loading(lib):
        model, optimizer = start(lib, used)
        for part, state in zip((model, optimizer), lib.load(io.BytesIO(data))):
            part.load_state_dict(state)
        return {key: bits(x) for key, x in (model.state_dict() | optimizer.state[model.weight]).items()}

    model, optimizer = start(torch, stored)
    model(torch.tensor([[1, 2], [3, 7]], dtype=model.weight.dtype))[0].sum().backward()
    optimizer.step()
    data = torch_saved([model.state_dict(), optimizer.state_dict()])
    assert dtypes_after_loading(gradpy) == dtypes_after_loading(torch)


def test_a_local_subclass_is_not_kept(on_cpu):
    class Tagged(gradpy.Tensor):
        pass

    class Weight(gradpy.nn.Parameter):
        pass

    tensors = [gradpy.ones(1).half().as_subclass(Tagged), Weight(gradpy.ones(1).half())]
    for each in tensors:
        each.note = "mine"
    kept = [(type(x), x.dtype, hasattr(x, "note")) for x in loaded(saved(tensors))]
    assert kept == [(gradpy.Tensor, gradpy.float16, True), (gradpy.nn.Parameter, gradpy.float16, True)]
