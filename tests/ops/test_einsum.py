"""einsum against PyTorch, with generated equations."""

import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from op_table import ints
from parity import assert_same_values, read

import gradpy


@st.composite
def equations(draw):
    """An equation and its operands' shapes, with repeated letters, ellipses and sizes that broadcast."""
    sizes = {letter: draw(st.sampled_from([2, 3, 4, 1])) for letter in "abcdZ"}
    dots = draw(st.lists(st.integers(1, 3), max_size=2))
    parts, shapes = [], []
    for _ in range(draw(st.integers(1, 4))):
        letters = draw(st.lists(st.sampled_from("abcdZ"), max_size=4))
        broadcast = draw(st.sampled_from("    abc"))
        shape = [1 if letter == broadcast else sizes[letter] for letter in letters]
        if draw(st.booleans()):
            at = draw(st.integers(0, len(letters)))
            letters.insert(at, "...")
            shape[at:at] = dots[draw(st.integers(0, len(dots))) :]
        parts.append(letters)
        shapes.append(shape)
    output = draw(st.permutations(sorted({each for part in parts for each in part})))
    arrow = "->" + "".join(output[: draw(st.integers(0, len(output)))])
    return ",".join(map("".join, parts)) + draw(st.sampled_from([arrow, arrow, ""])), shapes


def run(lib, equation, shapes):
    # Small whole numbers sum exactly in any order.
    values = [ints(*shape, low=-3, high=4, dtype="float32", seed=i) for i, shape in enumerate(shapes)]
    operands = [lib.tensor(each, requires_grad=True) for each in values]
    result = lib.einsum(equation, *operands)
    return result, *lib.autograd.grad(result, operands, lib.tensor(ints(*result.shape, dtype="float32")))


@settings(max_examples=settings.default.max_examples * 6)
@given(equations())
def test_any_equation(case):
    with gradpy.device("cpu"):
        for got, want in zip(run(gradpy, *case), run(torch, *case), strict=True):
            assert_same_values(read(got), read(want))


def test_results_that_pytorch_lets_view_are_contiguous():
    sizes = dict(zip("bhijd", range(2, 7)))
    for equation in ["bhid,bhjd->bhij", "bhjd,bhid->bhij", "bihd,bjhd->bhij", "i,j->ij", "bi,ijd,bd->bj", "bij,bj->bi"]:
        shapes = [[sizes[letter] for letter in part] for part in equation.split("->")[0].split(",")]
        assert torch.einsum(equation, *map(torch.ones, shapes)).is_contiguous()
        assert gradpy.einsum(equation, *(gradpy.ones(each, device="meta") for each in shapes)).is_contiguous()


def test_a_chain_is_contracted_in_a_cheap_order():
    """From left to right, the first product would hold 10**12 elements."""
    with gradpy.device("cpu"):
        v = gradpy.ones(10**6)
        assert gradpy.einsum("i,j,j->i", v, v, v)[0] == 10**6


def test_attention_scores_take_one_launch(gpu):
    q, k = gradpy.ones(2, 5, 3, 4), gradpy.ones(2, 6, 3, 4)
    before = gpu.stream.launches
    scores = gradpy.einsum("bihd,bjhd->bhij", q, k)
    assert gpu.stream.launches - before == 1
    assert scores.tolist() == torch.full((2, 3, 5, 6), 4.0).tolist()
