"""Runs one call of the table in gradpy and in PyTorch, and compares everything that it does."""

import contextlib

import numpy as np
import torch
from op_table import Constant, complexes, floats

import gradpy

RTOL, ATOL = 2e-5, 2e-6


def function_of(lib, row, in_place=False):
    if row.function:
        return None if in_place else lambda *args, **kwargs: row.function(lib, *args, **kwargs)
    if in_place:
        return getattr(lib.Tensor, row.name + "_", None)
    found = None if row.name.startswith("__") else getattr(lib, row.name, None)
    if not callable(found) or isinstance(found, type):
        found = getattr(lib.Tensor, row.name)
    return found if callable(found) else found.__get__


class Inputs:
    """Makes a call's tensors in one library and layout, and remembers them."""

    def __init__(self, lib, layout, in_place):
        self.lib, self.layout, self.in_place = lib, layout, in_place
        self.leaves, self.wholes = [], []

    def convert(self, value):
        if isinstance(value, np.ndarray):
            return self.tensor(value)
        if type(value) in (list, tuple):
            return type(value)(map(self.convert, value))
        if isinstance(value, type) and issubclass(value, np.generic):
            return getattr(self.lib, np.dtype(value).name)
        return value

    def tensor(self, values):
        stored = np.asarray(values if self.layout == "contiguous" else values.T)
        if self.layout == "strided":
            stored = np.stack([np.ones_like(stored), stored], -1)
        whole = self.lib.tensor(stored.copy())
        if values.dtype.kind in "fc" and not isinstance(values, Constant):
            self.leaves.append(whole.requires_grad_())
        if self.in_place and not self.wholes:
            whole = whole.clone()  # a leaf cannot be written
        self.wholes.append(whole)
        tensor = whole[..., 1] if self.layout == "strided" else whole
        return tensor if self.layout == "contiguous" else tensor.permute(tuple(reversed(range(values.ndim))))

    def call(self, function, sample):
        args = self.convert(sample.args)
        result = function(*args, **{key: self.convert(value) for key, value in sample.kwargs.items()})
        assert not self.in_place or result is args[0], "an in-place op must return its target"
        return list(result) if isinstance(result, (tuple, list)) else [result]


def read(value):
    return np.array(value.numpy(force=True) if hasattr(value, "detach") else value)


def gradients(lib, outputs, leaves, create_graph=False):
    """The leaves' gradients under random upstream ones. All ones would hide mistakes."""
    outputs = [each for each in outputs if getattr(each, "requires_grad", False)]
    found = [None] * len(leaves)
    if outputs and leaves:
        draws = [(complexes if x.is_complex() else floats)(*x.shape, seed=100 + i) for i, x in enumerate(outputs)]
        upstream = [lib.tensor(values, dtype=x.dtype) for values, x in zip(draws, outputs)]
        found = lib.autograd.grad(outputs, leaves, upstream, create_graph=create_graph, allow_unused=True)
    return [lib.tensor(np.zeros_like(read(leaf))) if grad is None else grad for grad, leaf in zip(found, leaves)]


def observe(lib, row, sample, layout, in_place, thorough):
    """What a call does, as labelled arrays. `thorough` adds second derivatives and which memory is shared."""
    inputs = Inputs(lib, layout, in_place)
    outputs = inputs.call(function_of(lib, row, in_place), sample)
    tensors = [each for each in outputs if isinstance(each, lib.Tensor)]
    if lib is gradpy:
        assert all(each.device == gradpy.get_default_device() for each in tensors), "a result changed device"
    seen = {f"output {i}": read(each) for i, each in enumerate(outputs)}
    seen |= {f"input {i} afterward": read(each) for i, each in enumerate(inputs.wholes)}
    seen["requires_grad"] = np.array([each.requires_grad for each in tensors])
    with contextlib.suppress(*([RuntimeError] if lib is torch else [])):  # PyTorch lacks a few derivatives
        first = gradients(lib, outputs, inputs.leaves, create_graph=thorough)
        seen |= {f"gradient {i}": read(each) for i, each in enumerate(first)}
        if thorough and all(np.isfinite(each).all() for each in seen.values()):
            second = gradients(lib, first, inputs.leaves)
            seen |= {f"second derivative {i}": read(each) for i, each in enumerate(second)}
    if thorough:
        for each in inputs.wholes:
            each.detach().fill_(1)
        seen |= {f"output {i} once the inputs are overwritten": read(each) for i, each in enumerate(tensors)}
    return seen


def outcome(function, *args):
    try:
        return function(*args)
    except AssertionError:
        raise
    except Exception as error:
        return error


def assert_same_error(got, want):
    assert isinstance(got, type(want)), f"PyTorch raises {want!r}, but gradpy gave {got!r}"
    assert str(got), "the error has no message"


def assert_same_values(got, want, label="", values=True):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), label
    if not values:
        return
    if want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, RTOL, ATOL, err_msg=label)
    elif want.dtype.kind == "c":
        np.testing.assert_allclose(
            got, want, RTOL, ATOL * np.abs(want[np.isfinite(want)]).max(initial=1), err_msg=label
        )
    else:
        np.testing.assert_array_equal(got, want, err_msg=label)


def assert_parity(row, sample, layout="contiguous", in_place=False, thorough=False):
    want, got = (outcome(observe, lib, row, sample, layout, in_place, thorough) for lib in (torch, gradpy))
    if isinstance(want, Exception):
        return assert_same_error(got, want)
    if isinstance(got, Exception):
        raise got
    for label, expected in want.items():
        assert_same_values(got[label], expected, label, row.values)


def for_each(row, samples, check):
    """Check every sample, and report all those that fail."""
    failures = []
    for sample in samples:
        try:
            check(sample)
        except Exception as error:
            error.add_note(f"in {row.name}{sample}")
            failures.append(error)
    if failures:
        raise ExceptionGroup(f"{row.name} differs from PyTorch", failures)
