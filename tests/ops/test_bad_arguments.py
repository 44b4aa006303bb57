"""Wrong shapes, dimensions, dtypes and indices raise what PyTorch raises, and never reach wgpu."""

import functools

import op_table
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from layer_calls import LAYER_ROWS
from parity import Inputs, assert_same_error, function_of, read
from spoiling import CHANGES, dtypes, shapes, spoiled

import gradpy

pytestmark = pytest.mark.filterwarnings("ignore")  # PyTorch's, about the odd inputs
changes = pytest.mark.parametrize("change", CHANGES)

# PyTorch's `lu_unpack` does not check its shapes, and crashes.
ROWS = [row for row in (*op_table.load().values(), *LAYER_ROWS) if row.name != "lu_unpack"]

# Here gradpy gives a meaning to some calls that PyTorch refuses.
ACCEPTS_MORE = {
    shapes: {"fold", "nn.functional.unfold", "F.embedding_bag", "stft", "view_as_complex", "view_as_complex_copy"},
    dtypes: {
        "__pos__", "__setitem__", "index_copy", "index_fill", "isin", "masked_fill", "put", "take", "topk",
        "F.gaussian_nll_loss", "F.hinge_embedding_loss", "F.huber_loss", "F.l1_loss", "F.margin_ranking_loss",
        "F.multilabel_soft_margin_loss", "F.soft_margin_loss", "F.triplet_margin_loss",
    },
}  # fmt: skip

# These come from inside PyTorch, and are no check of its own: for an empty batch of transforms, for instance.
ACCIDENTS = ("MKL FFT error", "not enough values to unpack")


def run(lib, row, sample):
    """The results, or the error."""
    try:
        return [read(each) for each in Inputs(lib, "contiguous", in_place=False).call(function_of(lib, row), sample)]
    except Exception as error:
        return error


@functools.cache
def refused(change):
    """The changed calls that PyTorch refuses, each with its error."""
    calls = [(row, each) for row in ROWS for sample in row.samples for each in spoiled(sample, change)]
    results = ((row, sample, run(torch, row, sample)) for row, sample in calls)
    errors = [(row, each, want.with_traceback(None)) for row, each, want in results if isinstance(want, Exception)]
    return [each for each in errors if not str(each[2]).startswith(ACCIDENTS)]


def check(change, row, sample, want):
    got = run(gradpy, row, sample)
    assert not type(got).__module__.startswith("wgpu"), f"it reached wgpu: {got}"
    lacks_a_kernel = isinstance(want, NotImplementedError) and change is dtypes
    if isinstance(got, list) and (lacks_a_kernel or row.name in ACCEPTS_MORE.get(change, ())):
        return
    if not (lacks_a_kernel and isinstance(got, RuntimeError)):
        assert_same_error(got, want)


@changes
def test_every_bad_call_on_cpu(change):
    failures = []
    with gradpy.device("cpu"):
        for row, sample, want in refused(change):
            try:
                check(change, row, sample, want)
            except AssertionError as error:
                failures.append(f"{row.name}{sample}: {error!s:.300}")
    assert len(refused(change)) > 50 and not failures, "\n".join(failures)


@changes
def test_bad_calls_leave_the_gpu_usable(change, caplog):
    cases = refused(change)

    @settings(max_examples=4 * settings.default.max_examples)
    @given(st.integers(0, len(cases) - 1))
    def try_one(number):
        check(change, *cases[number])
        gradpy.cuda.synchronize()  # nothing was queued that fails later

    try_one()
    assert not caplog.records, "wgpu logged an error"
    assert gradpy.ones(2).sum().item() == 2


@pytest.mark.parametrize(("target", "error"), [(0, RuntimeError), (1.0, IndexError)])
@pytest.mark.parametrize("lib", [torch, gradpy])
def test_cross_entropy_of_two_scalars(lib, target, error):
    with pytest.raises(error):
        lib.nn.functional.cross_entropy(lib.tensor(1.0, device="cpu"), lib.tensor(target, device="cpu"))
