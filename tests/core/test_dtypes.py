"""The narrow and unsigned dtypes: promotion, limits, conversions, and writes that share a word."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
import torch

import gradpy
import gradpy.nn.functional as F
from gradpy.core import dtypes

ORDINARY = [name for name, each in dtypes.ALL.items() if not each._stored_only]
NARROW_FLOATS = [name for name, each in dtypes.ALL.items() if each._narrow_float]
HALVES = ["float16", "bfloat16"]


def name_of(dtype):
    return str(dtype).partition(".")[2].replace("complex32", "complex64")  # which gradpy gives in its place


@pytest.fixture(params=["cpu", "software", "hardware"])
def anywhere(request, limited):
    """Each way to convert: NumPy's, and that of each family of kernels."""
    changes = {"software": False, "texture_bytes": 0} if request.param == "hardware" else {}
    with gradpy.device("cpu" if request.param == "cpu" else "gpu"), limited(**changes):
        yield


def test_promotion_is_pytorchs():
    def results(t, a, b):
        x, y = (t.ones(1, dtype=getattr(t, each), device="cpu") for each in (a, b))
        found = [t.result_type(x, other) for other in (y, y[0], 1, 1.0, True)]
        return [*map(name_of, [t.promote_types(x.dtype, y.dtype), (x * y).dtype, *found]), t.can_cast(x.dtype, y.dtype)]

    for pair in itertools.product(ORDINARY, repeat=2):
        assert results(gradpy, *pair) == results(torch, *pair), pair


@pytest.mark.parametrize("name", sorted(dtypes.ALL.keys() - {"bool", "float8_e5m2fnuz"}))  # PyTorch halves its eps
def test_limits_are_pytorchs(name):
    ours, theirs = getattr(gradpy, name), getattr(torch, name)
    kind = "finfo" if theirs.is_floating_point or theirs.is_complex else "iinfo"
    assert repr(getattr(gradpy, kind)(ours)) == repr(getattr(torch, kind)(theirs))
    assert (ours.itemsize, ours.is_signed) == (theirs.itemsize, theirs.is_signed)


def every_value(t, name):
    dtype = getattr(t, name)
    bits = np.arange(256**dtype.itemsize).astype(f"i{dtype.itemsize}")
    return t.tensor(bits).view(dtype)


def assert_same_bits(got, want):
    """Any NaN serves for a NaN."""
    nan = want.float().isnan().numpy()
    assert np.array_equal(got.float().isnan().numpy(), nan)
    got, want = (x.view(getattr(t, f"int{8 * x.itemsize}")).numpy() for x, t in ((got, gradpy), (want, torch)))
    np.testing.assert_array_equal(got[~nan], want[~nan])


@pytest.mark.parametrize("name", NARROW_FLOATS)
def test_every_value_converts_both_ways_as_in_pytorch(name, anywhere):
    ours, theirs = every_value(gradpy, name), every_value(torch, name)
    assert_same_bits(ours.float(), theirs.float())
    assert_same_bits(ours.float().to(ours.dtype), theirs.float().to(theirs.dtype))


@pytest.mark.parametrize("name", NARROW_FLOATS)
def test_ties_go_to_even_and_their_neighbours_do_not(name, anywhere):
    exact = np.unique(every_value(torch, name).double().nan_to_num(0, 0, 0).numpy())
    beyond = exact[-1] + (exact[-1] - exact[-2]) * np.array([0.5, 1, 100])
    with np.errstate(over="ignore"):
        ties = np.concatenate([(exact[1:] + exact[:-1]) / 2, beyond, -beyond, [1e-45, np.inf, -np.inf]]).astype("f")
        values = np.concatenate([ties, np.nextafter(ties, np.float32("inf")), np.nextafter(ties, -np.float32("inf"))])
    assert_same_bits(gradpy.tensor(values).to(getattr(gradpy, name)), torch.tensor(values).to(getattr(torch, name)))


@pytest.mark.parametrize("name", HALVES)
def test_moves_keep_every_bit(name, device):
    x = every_value(gradpy, name)
    moved = gradpy.cat([x[:3], x[3:]]).flip(0).clone().flip(0)
    assert moved.view(gradpy.int16).equal(x.view(gradpy.int16))


@pytest.mark.parametrize("name", ["float16", "int8", "int16", "float8_e5m2"])
def test_writes_that_share_words_leave_their_neighbours(name, device):
    def run(t):
        dtype, x = getattr(t, name), (t.arange(7 * 3001) % 7).view(7, 3001).to(getattr(t, name))
        x[::2, 1::3] = (x.float()[::2, 1::3] - 7).to(dtype)
        x[1:, 5:2000].copy_(t.full((1995,), 2.0))
        x.t()[2::5].fill_(-1)
        return x.float().tolist()

    assert run(gradpy) == run(torch)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("int8", [-128, -1, 127]),
        ("int16", [-32768, -1, 32767]),
        ("uint16", [0, 32768, 65535]),
        ("uint32", [0, 2**31, 2**32 - 1]),
        ("uint64", [0, 2**63, 2**64 - 1]),
    ],
)
def test_integers_convert_as_in_pytorch(name, values, device):
    def run(t):
        x = t.tensor(values * 8, dtype=getattr(t, name))
        others = t.float32, t.int64, t.int16, t.bool
        return (
            x.tolist(),
            [each.to(dtype).tolist() for dtype in others for each in (x, x[1::2])],
            x[t.tensor([2])].item(),
        )

    assert run(gradpy) == run(torch)


@pytest.mark.parametrize("name", HALVES)
def test_long_sums_accumulate_in_float32(name, device):
    dtype, count = getattr(gradpy, name), 40960
    ones, zeros = gradpy.ones(count, dtype=dtype), gradpy.zeros(count, dtype=gradpy.int64)
    table = gradpy.zeros(1, 1, dtype=dtype, requires_grad=True)
    F.embedding(zeros, table).sum().backward()
    totals = [ones.sum(), ones.cumsum(0)[-1], ones @ ones, ones.new_zeros(1).index_add(0, zeros, ones), table.grad]
    totals += [F.conv1d(ones.view(1, -1, 8), ones.view(1, -1, 8)), F.nll_loss(-ones[:, None], zeros, reduction="sum")]
    assert [(each.dtype, each.item()) for each in totals] == [(dtype, count)] * len(totals)
    large = ones * 512
    assert [large.mean().item(), F.rms_norm(large, (count,))[0].item(), large[:4096].norm().item()] == [512, 1, 32768]
    assert F.nll_loss(-large[:, None], zeros).item() == 512 and large[:32768].softmax(0)[0].item() == 2**-15


def test_a_number_is_rounded_to_be_compared(device):
    x = gradpy.tensor([0.1, 2048], dtype=gradpy.half)
    assert (x == 0.1).tolist() == (x == gradpy.tensor(0.1)).tolist() == (x < 2049).tolist() == [True, False]


def test_uniform_numbers_stay_below_one(device):
    x = gradpy.empty(20000, dtype=gradpy.bfloat16)
    for each in gradpy.rand(20000, dtype=x.dtype), gradpy.rand_like(x), x.uniform_():
        assert each.dtype is x.dtype and each.max() < 1 and abs(each.mean().item() - 0.5) < 0.02


def test_views_as_another_dtype_share_their_bits(device):
    def run(t):
        x = t.tensor([[1.0, -2.0, 3.0], [4.0, 5.0, 6.0]])[:, 1:]
        halves = x.view(t.int16)
        halves[0, 1] &= 0x7FFF
        for bad in x.t(), x[0, 0], x:
            with pytest.raises(RuntimeError):
                bad.view(t.int64)
        return x.tolist(), halves.stride(), halves.storage_offset(), halves.view(t.uint8).view(dtype=t.int32).tolist()

    assert run(gradpy) == run(torch)


@pytest.mark.filterwarnings("ignore:GPUs have no float64")
@pytest.mark.parametrize("name", ["float64", "bfloat16"])
def test_the_default_dtype(name):
    def run(t):
        t.set_default_dtype(getattr(t, name))
        try:
            whole, single = t.arange(3), t.ones(1, dtype=t.float32)
            made = [t.ones(1), t.tensor([0.5, 1]), t.rand(1), t.linspace(0, 1, 2), t.Tensor(1), t.full((1,), 0.5)]
            made += [whole / 3, whole * 0.5, whole.exp(), t.nn.Linear(1, 1).weight, t.ones_like(single), single * 0.5]
            return [name_of(each.dtype) for each in made], repr(t.ones(1)).count("dtype"), t.finfo().bits
        finally:
            t.set_default_dtype(t.float32)

    assert run(gradpy) == run(torch)
    with pytest.raises(TypeError, match="floating"):
        gradpy.set_default_dtype(gradpy.int32)


def test_programs_that_got_wider_types_from_arrays_keep_running(device):
    half, short, tokens = (gradpy.from_numpy(np.ones((2, 2), each)) for each in ("float16", "int16", "uint16"))
    layer, norm, ones = gradpy.nn.Linear(2, 2), gradpy.nn.LayerNorm(2), gradpy.ones(2, 2)
    assert gradpy.allclose(layer(half), layer(ones)) and layer(norm(half)).dtype is gradpy.float32
    assert F.conv1d(half, ones[..., None]).tolist() == [[2, 2]] * 2 and gradpy.allclose(half, ones)
    assert gradpy.nn.LSTM(2, 2)(half)[0].dtype is ones.lerp(half, 0.5).dtype is gradpy.float32
    for index in short, tokens, short.char(), tokens.to(gradpy.uint32):
        assert F.embedding(index, ones).shape == ones[index].shape and ones.gather(0, index).equal(ones)
    assert (tokens * 65535 + tokens).tolist() == [[65536] * 2] * 2 and (short @ short.int()).dtype is gradpy.int32
    ones[short[0]] = half[0] * 2
    assert ones.sum().item() == 6


def test_products_read_16_bit_operands_in_place():
    x = gradpy.ones(4, 4, 64, 64, dtype=gradpy.half)
    for product in lambda: x @ x, lambda: F.conv2d(x, x[..., :1, :1]), lambda: F.scaled_dot_product_attention(x, x, x):
        gradpy.cuda.reset_peak_memory_stats()
        before = gradpy.cuda.memory_allocated()
        product()
        assert gradpy.cuda.max_memory_allocated() - before < 1.2 * x.nbytes


def test_a_fill_past_float16_keeps_released_programs_running(device):
    x = gradpy.ones(2, dtype=gradpy.float16)
    for fill in (
        lambda: x.masked_fill(x > 0, -1e9),
        lambda: x.clone().fill_(-1e9),
        lambda: gradpy.full_like(x, -1e9),
        lambda: F.pad(x, (1, 0), value=-1e9),
    ):
        with pytest.warns(UserWarning, match="-65504 is used"):
            assert fill()[0].item() == -65504


def test_ml_dtypes_is_imported_only_when_the_host_needs_one_of_its_types():
    code = """import sys, gradpy
x = gradpy.ones(2, device="cpu").half()
print("ml_dtypes" in sys.modules, x.bfloat16().numpy().dtype)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "bfloat16"]


def test_bfloat16_works_as_a_programs_first_use_of_ml_dtypes():
    """NumPy knows these types by name only after an import, which the tests make and a program need not."""
    code = """import os, gradpy
gradpy.set_default_device("cpu")
bits, kind = bytearray(b"\\x80\\x3f"), gradpy.bfloat16
for make in (
    lambda: gradpy.frombuffer(bits, dtype=kind),
    lambda: gradpy.asarray(bits, dtype=kind),
    lambda: gradpy.frombuffer(bits, dtype=gradpy.uint8).view(kind),
    lambda: gradpy.tensor([1], dtype=kind),
    lambda: gradpy.arange(1, 2, dtype=kind),
):
    if not os.fork():
        print(make().item(), flush=True)
        os._exit(0)
    os.wait()"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["1.0"] * 5
