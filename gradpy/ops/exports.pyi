"""Written by `make names` from the declarations in this folder."""

from collections.abc import Sequence
from typing import Any

from gradpy._tensor import Tensor
from gradpy.core import dtypes, formats
from gradpy.core.shapes import Dims
from gradpy.ops.binary import (
    add,
    addcdiv,
    addcmul,
    clamp,
    clamp_max,
    clamp_min,
    div,
    floor_divide,
    fmod,
    lerp,
    logaddexp,
    pow,
    remainder,
    rsub,
    square,
    sub,
)
from gradpy.ops.calculus import cumulative_trapezoid, gradient, trapezoid
from gradpy.ops.comparison import __contains__ as _method___contains__
from gradpy.ops.comparison import allclose, equal, isclose
from gradpy.ops.complex import (
    adjoint,
    angle,
    complex,
    conj,
    conj_physical,
    imag,
    is_conj,
    isreal,
    polar,
    real,
    resolve_conj,
    view_as_complex,
    view_as_real,
)
from gradpy.ops.complex import chalf as _method_chalf
from gradpy.ops.conversion import __array__ as _method___array__
from gradpy.ops.conversion import __array_wrap__ as _method___array_wrap__
from gradpy.ops.conversion import __bool__ as _method___bool__
from gradpy.ops.conversion import __complex__ as _method___complex__
from gradpy.ops.conversion import __dlpack__ as _method___dlpack__
from gradpy.ops.conversion import __dlpack_device__ as _method___dlpack_device__
from gradpy.ops.conversion import __float__ as _method___float__
from gradpy.ops.conversion import __index__ as _method___index__
from gradpy.ops.conversion import __int__ as _method___int__
from gradpy.ops.conversion import clone
from gradpy.ops.conversion import contiguous as _method_contiguous
from gradpy.ops.conversion import copy_ as _method_copy_
from gradpy.ops.conversion import cpu as _method_cpu
from gradpy.ops.conversion import cuda as _method_cuda
from gradpy.ops.conversion import fill_ as _method_fill_
from gradpy.ops.conversion import item as _method_item
from gradpy.ops.conversion import numpy as _method_numpy
from gradpy.ops.conversion import pin_memory as _method_pin_memory
from gradpy.ops.conversion import to as _method_to
from gradpy.ops.conversion import tolist as _method_tolist
from gradpy.ops.conversion import type_as as _method_type_as
from gradpy.ops.conversion import zero_ as _method_zero_
from gradpy.ops.creation import (
    arange,
    empty,
    empty_like,
    eye,
    full,
    full_like,
    linspace,
    logspace,
    ones,
    ones_like,
    zeros,
    zeros_like,
)
from gradpy.ops.creation import new_empty as _method_new_empty
from gradpy.ops.creation import new_empty_strided as _method_new_empty_strided
from gradpy.ops.creation import new_full as _method_new_full
from gradpy.ops.creation import new_ones as _method_new_ones
from gradpy.ops.creation import new_zeros as _method_new_zeros
from gradpy.ops.cumulative import cummax, cummin, cumprod, cumsum, diff, logcumsumexp
from gradpy.ops.diagonals import (
    block_diag,
    diag,
    diag_embed,
    diagflat,
    diagonal,
    trace,
    tril,
    tril_indices,
    triu,
    triu_indices,
    vander,
)
from gradpy.ops.diagonals import fill_diagonal_ as _method_fill_diagonal_
from gradpy.ops.einsum import einsum, inner, kron, tensordot
from gradpy.ops.from_data import as_tensor, asarray, from_dlpack, from_numpy, frombuffer, tensor
from gradpy.ops.from_data import new_tensor as _method_new_tensor
from gradpy.ops.gradients import backward_of as _method_backward
from gradpy.ops.gradients import detach
from gradpy.ops.gradients import detach_ as _method_detach_
from gradpy.ops.gradients import register_hook as _method_register_hook
from gradpy.ops.gradients import register_post_accumulate_grad_hook as _method_register_post_accumulate_grad_hook
from gradpy.ops.gradients import requires_grad_ as _method_requires_grad_
from gradpy.ops.gradients import retain_grad as _method_retain_grad
from gradpy.ops.histograms import histogram, histogramdd
from gradpy.ops.indexing import (
    argwhere,
    gather,
    index_select,
    masked_fill,
    masked_select,
    nonzero,
    nonzero_static,
    take,
    take_along_dim,
    unravel_index,
    where,
)
from gradpy.ops.indexing import where_method as _method_where
from gradpy.ops.joining import (
    cat,
    chunk,
    column_stack,
    dsplit,
    dstack,
    hsplit,
    hstack,
    split,
    split_with_sizes,
    stack,
    tensor_split,
    unbind,
    vsplit,
    vstack,
)
from gradpy.ops.joining import split_method as _method_split
from gradpy.ops.legacy import new as _method_new
from gradpy.ops.legacy import type_ as _method_type
from gradpy.ops.linalg.factors import geqrf, lu_unpack, ormqr
from gradpy.ops.linalg.lowrank import pca_lowrank, svd_lowrank
from gradpy.ops.linalg.older import (
    cholesky,
    det,
    inverse,
    lu,
    lu_solve,
    orgqr,
    pinverse,
    qr,
    slogdet,
    svd,
    triangular_solve,
)
from gradpy.ops.linalg.products import matrix_exp
from gradpy.ops.linalg.solving import cholesky_inverse, cholesky_solve, logdet
from gradpy.ops.matmul import (
    addbmm,
    addmm,
    addmv,
    addr,
    baddbmm,
    bmm,
    cross,
    dot,
    matmul,
    matrix_power,
    mm,
    mv,
    outer,
    vdot,
)
from gradpy.ops.metadata import dim as _method_dim
from gradpy.ops.metadata import element_size as _method_element_size
from gradpy.ops.metadata import get_device as _method_get_device
from gradpy.ops.metadata import is_complex, is_floating_point, is_inference, is_signed, numel
from gradpy.ops.metadata import is_contiguous as _method_is_contiguous
from gradpy.ops.metadata import is_pinned as _method_is_pinned
from gradpy.ops.metadata import nelement as _method_nelement
from gradpy.ops.metadata import record_stream as _method_record_stream
from gradpy.ops.metadata import result_type_of as result_type
from gradpy.ops.metadata import size as _method_size
from gradpy.ops.metadata import storage_offset as _method_storage_offset
from gradpy.ops.metadata import stride as _method_stride
from gradpy.ops.norms import cdist, dist, norm, renorm
from gradpy.ops.numerics import float_power, frexp, gcd, heaviside, lcm, ldexp, nextafter, positive, signbit
from gradpy.ops.quantiles import kthvalue, median, mode, nanmedian, nanquantile, quantile
from gradpy.ops.random import (
    bernoulli,
    binomial,
    multinomial,
    normal,
    poisson,
    rand,
    rand_like,
    randint,
    randint_like,
    randn,
    randn_like,
    randperm,
)
from gradpy.ops.random import bernoulli_ as _method_bernoulli_
from gradpy.ops.random import cauchy_ as _method_cauchy_
from gradpy.ops.random import exponential_ as _method_exponential_
from gradpy.ops.random import geometric_ as _method_geometric_
from gradpy.ops.random import log_normal_ as _method_log_normal_
from gradpy.ops.random import normal_ as _method_normal_
from gradpy.ops.random import random_ as _method_random_
from gradpy.ops.random import uniform_ as _method_uniform_
from gradpy.ops.rearranging import __reversed__ as _method___reversed__
from gradpy.ops.rearranging import (
    cartesian_prod,
    combinations,
    flip,
    fliplr,
    flipud,
    meshgrid,
    repeat_interleave,
    roll,
    rot90,
    tile,
)
from gradpy.ops.rearranging import repeat as _method_repeat
from gradpy.ops.reduction import (
    all,
    amax,
    amin,
    aminmax,
    any,
    argmax,
    argmin,
    count_nonzero,
    logsumexp,
    max,
    mean,
    min,
    nanmean,
    nansum,
    prod,
    sum,
)
from gradpy.ops.reduction import sum_to_size as _method_sum_to_size
from gradpy.ops.scatter import (
    index_add,
    index_copy,
    index_fill,
    index_reduce,
    masked_scatter,
    put,
    scatter,
    scatter_add,
    scatter_reduce,
)
from gradpy.ops.segments import segment_reduce
from gradpy.ops.softmax import log_softmax, softmax
from gradpy.ops.sorting import argsort, bucketize, isin, searchsorted, sort, topk, unique, unique_consecutive
from gradpy.ops.sparse import dense_dim as _method_dense_dim
from gradpy.ops.sparse import sparse_csc_tensor, sparse_csr_tensor
from gradpy.ops.sparse import sparse_dim as _method_sparse_dim
from gradpy.ops.sparse import sparse_mask as _method_sparse_mask
from gradpy.ops.sparse import to_dense as _method_to_dense
from gradpy.ops.sparse import to_sparse as _method_to_sparse
from gradpy.ops.sparse import to_sparse_coo as _method_to_sparse_coo
from gradpy.ops.sparse import to_sparse_csc as _method_to_sparse_csc
from gradpy.ops.sparse import to_sparse_csr as _method_to_sparse_csr
from gradpy.ops.special import i0, igamma, igammac, mvlgamma, polygamma, sinc
from gradpy.ops.special import polygamma_method as _method_polygamma
from gradpy.ops.spectral import istft, stft
from gradpy.ops.spellings import apply_ as _method_apply_
from gradpy.ops.spellings import (
    chain_matmul,
    empty_permuted,
    empty_strided,
    fill,
    is_nonzero,
    is_same_size,
    msort,
    scalar_tensor,
    unsafe_chunk,
    unsafe_split,
    unsafe_split_with_sizes,
)
from gradpy.ops.spellings import detach_function as detach_
from gradpy.ops.spellings import dim_order as _method_dim_order
from gradpy.ops.spellings import fill_function as fill_
from gradpy.ops.spellings import get_device_function as get_device
from gradpy.ops.spellings import map_ as _method_map_
from gradpy.ops.spellings import zero_function as zero_
from gradpy.ops.statistics import bincount, corrcoef, cov, histc, std, std_mean, var, var_mean
from gradpy.ops.storage import data_ptr as _method_data_ptr
from gradpy.ops.storage import is_set_to as _method_is_set_to
from gradpy.ops.storage import is_shared as _method_is_shared
from gradpy.ops.storage import is_storage
from gradpy.ops.storage import set_ as _method_set_
from gradpy.ops.storage import share_memory_ as _method_share_memory_
from gradpy.ops.storage import storage as _method_storage
from gradpy.ops.storage import untyped_storage as _method_untyped_storage
from gradpy.ops.strides import as_strided
from gradpy.ops.strides import resize_ as _method_resize_
from gradpy.ops.strides import resize_as_ as _method_resize_as_
from gradpy.ops.strides import unfold as _method_unfold
from gradpy.ops.subscript import __delitem__ as _method___delitem__
from gradpy.ops.subscript import __getitem__ as _method___getitem__
from gradpy.ops.subscript import __setitem__ as _method___setitem__
from gradpy.ops.subscript import index_put
from gradpy.ops.unary import __invert__ as _method___invert__
from gradpy.ops.unary import __pos__ as _method___pos__
from gradpy.ops.unary import bitwise_not, logit, nan_to_num, round
from gradpy.ops.view_copies import (
    alias_copy,
    as_strided_copy,
    as_strided_scatter,
    detach_copy,
    diagonal_copy,
    diagonal_scatter,
    expand_copy,
    narrow_copy,
    permute_copy,
    select_copy,
    select_scatter,
    slice_copy,
    slice_scatter,
    split_copy,
    split_with_sizes_copy,
    squeeze_copy,
    t_copy,
    transpose_copy,
    unbind_copy,
    unfold_copy,
    unsqueeze_copy,
    view_as_complex_copy,
    view_as_real_copy,
    view_copy,
)
from gradpy.ops.views import (
    atleast_1d,
    atleast_2d,
    atleast_3d,
    broadcast_shapes,
    broadcast_tensors,
    broadcast_to,
    flatten,
    movedim,
    narrow,
    permute,
    ravel,
    reshape,
    select,
    squeeze,
    swapaxes,
    t,
    transpose,
    unflatten,
    unsqueeze,
)
from gradpy.ops.views import expand as _method_expand
from gradpy.ops.views import expand_as as _method_expand_as
from gradpy.ops.views import reshape_as as _method_reshape_as
from gradpy.ops.views import view as _method_view
from gradpy.ops.views import view_as as _method_view_as
from gradpy.ops.windows import bartlett_window, blackman_window, hamming_window, hann_window, kaiser_window
from gradpy.primitives.pointwise import Operand

__all__ = [
    "abs",
    "abs_",
    "absolute",
    "absolute_",
    "acos",
    "acos_",
    "acosh",
    "acosh_",
    "add",
    "addbmm",
    "addcdiv",
    "addcmul",
    "addmm",
    "addmv",
    "addr",
    "adjoint",
    "alias_copy",
    "all",
    "allclose",
    "amax",
    "amin",
    "aminmax",
    "angle",
    "any",
    "arange",
    "arccos",
    "arccos_",
    "arccosh",
    "arccosh_",
    "arcsin",
    "arcsin_",
    "arcsinh",
    "arcsinh_",
    "arctan",
    "arctan2",
    "arctan_",
    "arctanh",
    "arctanh_",
    "argmax",
    "argmin",
    "argsort",
    "argwhere",
    "as_strided",
    "as_strided_copy",
    "as_strided_scatter",
    "as_tensor",
    "asarray",
    "asin",
    "asin_",
    "asinh",
    "asinh_",
    "atan",
    "atan2",
    "atan_",
    "atanh",
    "atanh_",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "baddbmm",
    "bartlett_window",
    "bernoulli",
    "bincount",
    "binomial",
    "bitwise_and",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "blackman_window",
    "block_diag",
    "bmm",
    "broadcast_shapes",
    "broadcast_tensors",
    "broadcast_to",
    "bucketize",
    "cartesian_prod",
    "cat",
    "cdist",
    "ceil",
    "ceil_",
    "chain_matmul",
    "cholesky",
    "cholesky_inverse",
    "cholesky_solve",
    "chunk",
    "clamp",
    "clamp_",
    "clamp_max",
    "clamp_max_",
    "clamp_min",
    "clamp_min_",
    "clip",
    "clip_",
    "clone",
    "column_stack",
    "combinations",
    "complex",
    "concat",
    "concatenate",
    "conj",
    "conj_physical",
    "copysign",
    "corrcoef",
    "cos",
    "cos_",
    "cosh",
    "cosh_",
    "count_nonzero",
    "cov",
    "cross",
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "cumulative_trapezoid",
    "deg2rad",
    "deg2rad_",
    "det",
    "detach",
    "detach_",
    "detach_copy",
    "diag",
    "diag_embed",
    "diagflat",
    "diagonal",
    "diagonal_copy",
    "diagonal_scatter",
    "diff",
    "digamma",
    "dist",
    "div",
    "divide",
    "dot",
    "dsplit",
    "dstack",
    "einsum",
    "empty",
    "empty_like",
    "empty_permuted",
    "empty_strided",
    "eq",
    "equal",
    "erf",
    "erf_",
    "erfc",
    "erfc_",
    "erfinv",
    "exp",
    "exp2",
    "exp2_",
    "exp_",
    "expand_copy",
    "expm1",
    "expm1_",
    "eye",
    "fill",
    "fill_",
    "fix",
    "fix_",
    "flatten",
    "flip",
    "fliplr",
    "flipud",
    "float_power",
    "floor",
    "floor_",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "frac",
    "frac_",
    "frexp",
    "from_dlpack",
    "from_numpy",
    "frombuffer",
    "full",
    "full_like",
    "gather",
    "gcd",
    "ge",
    "geqrf",
    "ger",
    "get_device",
    "gradient",
    "greater",
    "greater_equal",
    "gt",
    "hamming_window",
    "hann_window",
    "heaviside",
    "histc",
    "histogram",
    "histogramdd",
    "hsplit",
    "hstack",
    "hypot",
    "i0",
    "i0_",
    "igamma",
    "igammac",
    "imag",
    "index_add",
    "index_copy",
    "index_fill",
    "index_put",
    "index_put_",
    "index_reduce",
    "index_select",
    "inner",
    "inverse",
    "is_complex",
    "is_conj",
    "is_floating_point",
    "is_inference",
    "is_neg",
    "is_nonzero",
    "is_same_size",
    "is_signed",
    "is_storage",
    "isclose",
    "isfinite",
    "isin",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "isreal",
    "istft",
    "kaiser_window",
    "kron",
    "kthvalue",
    "lcm",
    "ldexp",
    "ldexp_",
    "le",
    "lerp",
    "less",
    "less_equal",
    "lgamma",
    "linspace",
    "log",
    "log10",
    "log10_",
    "log1p",
    "log1p_",
    "log2",
    "log2_",
    "log_",
    "log_softmax",
    "logaddexp",
    "logaddexp2",
    "logcumsumexp",
    "logdet",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logit",
    "logit_",
    "logspace",
    "logsumexp",
    "lt",
    "lu",
    "lu_solve",
    "lu_unpack",
    "masked_fill",
    "masked_scatter",
    "masked_select",
    "matmul",
    "matrix_exp",
    "matrix_power",
    "max",
    "maximum",
    "mean",
    "median",
    "meshgrid",
    "min",
    "minimum",
    "mm",
    "mode",
    "moveaxis",
    "movedim",
    "msort",
    "mul",
    "multinomial",
    "multiply",
    "mv",
    "mvlgamma",
    "nan_to_num",
    "nan_to_num_",
    "nanmean",
    "nanmedian",
    "nanquantile",
    "nansum",
    "narrow",
    "narrow_copy",
    "ne",
    "neg",
    "neg_",
    "negative",
    "negative_",
    "nextafter",
    "nonzero",
    "nonzero_static",
    "norm",
    "normal",
    "not_equal",
    "numel",
    "ones",
    "ones_like",
    "orgqr",
    "ormqr",
    "outer",
    "pca_lowrank",
    "permute",
    "permute_copy",
    "pinverse",
    "poisson",
    "polar",
    "polygamma",
    "positive",
    "pow",
    "prod",
    "put",
    "qr",
    "quantile",
    "rad2deg",
    "rad2deg_",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "randperm",
    "ravel",
    "real",
    "reciprocal",
    "reciprocal_",
    "relu",
    "relu_",
    "remainder",
    "renorm",
    "repeat_interleave",
    "reshape",
    "resolve_conj",
    "resolve_neg",
    "result_type",
    "roll",
    "rot90",
    "round",
    "round_",
    "row_stack",
    "rsqrt",
    "rsqrt_",
    "rsub",
    "scalar_tensor",
    "scatter",
    "scatter_add",
    "scatter_reduce",
    "searchsorted",
    "segment_reduce",
    "select",
    "select_copy",
    "select_scatter",
    "sgn",
    "sigmoid",
    "sigmoid_",
    "sign",
    "signbit",
    "sin",
    "sin_",
    "sinc",
    "sinc_",
    "sinh",
    "sinh_",
    "slice_copy",
    "slice_scatter",
    "slogdet",
    "softmax",
    "sort",
    "sparse_csc_tensor",
    "sparse_csr_tensor",
    "split",
    "split_copy",
    "split_with_sizes",
    "split_with_sizes_copy",
    "sqrt",
    "sqrt_",
    "square",
    "square_",
    "squeeze",
    "squeeze_copy",
    "stack",
    "std",
    "std_mean",
    "stft",
    "sub",
    "subtract",
    "sum",
    "svd",
    "svd_lowrank",
    "swapaxes",
    "swapdims",
    "t",
    "t_copy",
    "take",
    "take_along_dim",
    "tan",
    "tan_",
    "tanh",
    "tanh_",
    "tensor",
    "tensor_split",
    "tensordot",
    "tile",
    "topk",
    "trace",
    "transpose",
    "transpose_copy",
    "trapezoid",
    "trapz",
    "triangular_solve",
    "tril",
    "tril_indices",
    "triu",
    "triu_indices",
    "true_divide",
    "trunc",
    "trunc_",
    "unbind",
    "unbind_copy",
    "unflatten",
    "unfold_copy",
    "unique",
    "unique_consecutive",
    "unravel_index",
    "unsafe_chunk",
    "unsafe_split",
    "unsafe_split_with_sizes",
    "unsqueeze",
    "unsqueeze_copy",
    "vander",
    "var",
    "var_mean",
    "vdot",
    "view_as_complex",
    "view_as_complex_copy",
    "view_as_real",
    "view_as_real_copy",
    "view_copy",
    "vsplit",
    "vstack",
    "where",
    "xlogy",
    "xlogy_",
    "zero_",
    "zeros",
    "zeros_like",
]

def abs(input: Tensor) -> Tensor:
    """Return the absolute value of each element."""

def abs_(input: Tensor) -> Tensor:
    """In-place `abs`."""

def acos(input: Tensor) -> Tensor:
    """Return the inverse cosine of each element."""

def acos_(input: Tensor) -> Tensor:
    """In-place `acos`."""

def acosh(input: Tensor) -> Tensor:
    """Return the inverse hyperbolic cosine of each element."""

def acosh_(input: Tensor) -> Tensor:
    """In-place `acosh`."""

def asin(input: Tensor) -> Tensor:
    """Return the inverse sine of each element."""

def asin_(input: Tensor) -> Tensor:
    """In-place `asin`."""

def asinh(input: Tensor) -> Tensor:
    """Return the inverse hyperbolic sine of each element."""

def asinh_(input: Tensor) -> Tensor:
    """In-place `asinh`."""

def atan(input: Tensor) -> Tensor:
    """Return the inverse tangent of each element."""

def atan2(input: Tensor, other: Operand) -> Tensor:
    """Return the angle of the point whose y is `input` and x `other`."""

def atan_(input: Tensor) -> Tensor:
    """In-place `atan`."""

def atanh(input: Tensor) -> Tensor:
    """Return the inverse hyperbolic tangent of each element."""

def atanh_(input: Tensor) -> Tensor:
    """In-place `atanh`."""

def bitwise_and(input: Tensor, other: Operand) -> Tensor:
    """Return `input & other`."""

def bitwise_left_shift(input: Tensor, other: Operand) -> Tensor:
    """Return `input << other`."""

def bitwise_or(input: Tensor, other: Operand) -> Tensor:
    """Return `input | other`."""

def bitwise_right_shift(input: Tensor, other: Operand) -> Tensor:
    """Return `input >> other`."""

def bitwise_xor(input: Tensor, other: Operand) -> Tensor:
    """Return `input ^ other`."""

def ceil(input: Tensor) -> Tensor:
    """Round each element up."""

def ceil_(input: Tensor) -> Tensor:
    """In-place `ceil`."""

def clamp_(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """In-place `clamp`."""

def clamp_max_(input: Tensor, max: Operand) -> Tensor:
    """In-place `clamp_max`."""

def clamp_min_(input: Tensor, min: Operand) -> Tensor:
    """In-place `clamp_min`."""

def copysign(input: Tensor, other: Operand) -> Tensor:
    """Return `input` with the signs of `other`."""

def cos(input: Tensor) -> Tensor:
    """Return the cosine of each element."""

def cos_(input: Tensor) -> Tensor:
    """In-place `cos`."""

def cosh(input: Tensor) -> Tensor:
    """Return the hyperbolic cosine of each element."""

def cosh_(input: Tensor) -> Tensor:
    """In-place `cosh`."""

def deg2rad(input: Tensor) -> Tensor:
    """Convert degrees to radians."""

def deg2rad_(input: Tensor) -> Tensor:
    """In-place `deg2rad`."""

def digamma(input: Tensor) -> Tensor:
    """Return the derivative of `lgamma` at each element."""

def eq(input: Tensor, other: Operand) -> Tensor:
    """Return `input == other`."""

def erf(input: Tensor) -> Tensor:
    """Return the error function of each element."""

def erf_(input: Tensor) -> Tensor:
    """In-place `erf`."""

def erfc(input: Tensor) -> Tensor:
    """Return 1 - erf(x), accurately for large x."""

def erfc_(input: Tensor) -> Tensor:
    """In-place `erfc`."""

def erfinv(input: Tensor) -> Tensor:
    """Return the inverse error function of each element."""

def exp(input: Tensor) -> Tensor:
    """Return e to the power of each element."""

def exp2(input: Tensor) -> Tensor:
    """Return 2 to the power of each element."""

def exp2_(input: Tensor) -> Tensor:
    """In-place `exp2`."""

def exp_(input: Tensor) -> Tensor:
    """In-place `exp`."""

def expm1(input: Tensor) -> Tensor:
    """Return exp(x) - 1, accurately near zero."""

def expm1_(input: Tensor) -> Tensor:
    """In-place `expm1`."""

def floor(input: Tensor) -> Tensor:
    """Round each element down."""

def floor_(input: Tensor) -> Tensor:
    """In-place `floor`."""

def fmax(input: Tensor, other: Operand) -> Tensor:
    """Like `maximum`, but NaN loses."""

def fmin(input: Tensor, other: Operand) -> Tensor:
    """Like `minimum`, but NaN loses."""

def frac(input: Tensor) -> Tensor:
    """Return what `trunc` takes from each element."""

def frac_(input: Tensor) -> Tensor:
    """In-place `frac`."""

def ge(input: Tensor, other: Operand) -> Tensor:
    """Return `input >= other`."""

def gt(input: Tensor, other: Operand) -> Tensor:
    """Return `input > other`."""

def hypot(input: Tensor, other: Operand) -> Tensor:
    """Return `sqrt(input**2 + other**2)`, without overflow."""

def i0_(input: Tensor) -> Tensor:
    """In-place `i0`."""

def index_put_(input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    """In-place `index_put`."""

def isfinite(input: Tensor) -> Tensor:
    """Return which elements are neither NaN nor infinite."""

def isinf(input: Tensor) -> Tensor:
    """Return which elements are infinite."""

def isnan(input: Tensor) -> Tensor:
    """Return which elements are NaN."""

def isneginf(input: Tensor) -> Tensor:
    """Return which elements are minus infinity."""

def isposinf(input: Tensor) -> Tensor:
    """Return which elements are infinity."""

def ldexp_(input: Tensor, other: Tensor) -> Tensor:
    """In-place `ldexp`."""

def le(input: Tensor, other: Operand) -> Tensor:
    """Return `input <= other`."""

def lgamma(input: Tensor) -> Tensor:
    """Return log(abs(gamma(x))) for each element."""

def log(input: Tensor) -> Tensor:
    """Return the natural logarithm of each element."""

def log10(input: Tensor) -> Tensor:
    """Return the base-10 logarithm of each element."""

def log10_(input: Tensor) -> Tensor:
    """In-place `log10`."""

def log1p(input: Tensor) -> Tensor:
    """Return log(1 + x), accurately near zero."""

def log1p_(input: Tensor) -> Tensor:
    """In-place `log1p`."""

def log2(input: Tensor) -> Tensor:
    """Return the base-2 logarithm of each element."""

def log2_(input: Tensor) -> Tensor:
    """In-place `log2`."""

def log_(input: Tensor) -> Tensor:
    """In-place `log`."""

def logaddexp2(input: Tensor, other: Operand) -> Tensor:
    """Like `logaddexp`, in base 2."""

def logical_and(input: Tensor, other: Operand) -> Tensor:
    """Return where both are nonzero."""

def logical_not(input: Tensor) -> Tensor:
    """Return which elements are zero."""

def logical_or(input: Tensor, other: Operand) -> Tensor:
    """Return where either is nonzero."""

def logical_xor(input: Tensor, other: Operand) -> Tensor:
    """Return where just one is nonzero."""

def logit_(input: Tensor, eps: float | None = None) -> Tensor:
    """In-place `logit`."""

def lt(input: Tensor, other: Operand) -> Tensor:
    """Return `input < other`."""

def maximum(input: Tensor, other: Operand) -> Tensor:
    """Return the larger of each pair of elements. NaN wins."""

def minimum(input: Tensor, other: Operand) -> Tensor:
    """Return the smaller of each pair of elements. NaN wins."""

def mul(input: Tensor, other: Operand) -> Tensor:
    """Return `input * other`."""

def nan_to_num_(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """In-place `nan_to_num`."""

def ne(input: Tensor, other: Operand) -> Tensor:
    """Return `input != other`."""

def neg(input: Tensor) -> Tensor:
    """Return the negative of each element."""

def neg_(input: Tensor) -> Tensor:
    """In-place `neg`."""

def rad2deg(input: Tensor) -> Tensor:
    """Convert radians to degrees."""

def rad2deg_(input: Tensor) -> Tensor:
    """In-place `rad2deg`."""

def reciprocal(input: Tensor) -> Tensor:
    """Return 1 / x for each element."""

def reciprocal_(input: Tensor) -> Tensor:
    """In-place `reciprocal`."""

def relu(input: Tensor) -> Tensor:
    """Replace each negative element with zero."""

def relu_(input: Tensor) -> Tensor:
    """In-place `relu`."""

def round_(input: Tensor, *, decimals: int = 0) -> Tensor:
    """In-place `round`."""

def rsqrt(input: Tensor) -> Tensor:
    """Return 1 / sqrt(x) for each element."""

def rsqrt_(input: Tensor) -> Tensor:
    """In-place `rsqrt`."""

def sgn(input: Tensor) -> Tensor:
    """Like `sign`, but a complex number is scaled to the unit circle."""

def sigmoid(input: Tensor) -> Tensor:
    """Return 1 / (1 + exp(-x)) for each element."""

def sigmoid_(input: Tensor) -> Tensor:
    """In-place `sigmoid`."""

def sign(input: Tensor) -> Tensor:
    """Return -1, 0 or 1 for each element."""

def sin(input: Tensor) -> Tensor:
    """Return the sine of each element."""

def sin_(input: Tensor) -> Tensor:
    """In-place `sin`."""

def sinc_(input: Tensor) -> Tensor:
    """In-place `sinc`."""

def sinh(input: Tensor) -> Tensor:
    """Return the hyperbolic sine of each element."""

def sinh_(input: Tensor) -> Tensor:
    """In-place `sinh`."""

def sqrt(input: Tensor) -> Tensor:
    """Return the square root of each element."""

def sqrt_(input: Tensor) -> Tensor:
    """In-place `sqrt`."""

def square_(input: Tensor) -> Tensor:
    """In-place `square`."""

def tan(input: Tensor) -> Tensor:
    """Return the tangent of each element."""

def tan_(input: Tensor) -> Tensor:
    """In-place `tan`."""

def tanh(input: Tensor) -> Tensor:
    """Return the hyperbolic tangent of each element."""

def tanh_(input: Tensor) -> Tensor:
    """In-place `tanh`."""

def trunc(input: Tensor) -> Tensor:
    """Round each element toward zero."""

def trunc_(input: Tensor) -> Tensor:
    """In-place `trunc`."""

def xlogy(input: Tensor, other: Operand) -> Tensor:
    """Return `input * log(other)`, or zero where `input` is zero."""

def xlogy_(input: Tensor, other: Operand) -> Tensor:
    """In-place `xlogy`."""

def _method___add__(input: Tensor, other: Any) -> Tensor:
    """Return `input + alpha * other`."""

def _method___and__(input: Tensor, other: Any) -> Tensor:
    """Return `input & other`."""

def _method___eq__(input: Tensor, other: Any) -> Tensor:
    """Return `input == other`."""

def _method___floordiv__(input: Tensor, other: Any) -> Tensor:
    """Return `input // other`."""

def _method___ge__(input: Tensor, other: Any) -> Tensor:
    """Return `input >= other`."""

def _method___gt__(input: Tensor, other: Any) -> Tensor:
    """Return `input > other`."""

def _method___iadd__(input: Tensor, other: Any) -> Tensor:
    """In-place `add`."""

def _method___iand__(input: Tensor, other: Any) -> Tensor:
    """In-place `bitwise_and`."""

def _method___ifloordiv__(input: Tensor, other: Any) -> Tensor:
    """In-place `floor_divide`."""

def _method___ilshift__(input: Tensor, other: Any) -> Tensor:
    """In-place `bitwise_left_shift`."""

def _method___imod__(input: Tensor, other: Any) -> Tensor:
    """In-place `remainder`."""

def _method___imul__(input: Tensor, other: Any) -> Tensor:
    """In-place `mul`."""

def _method___ior__(input: Tensor, other: Any) -> Tensor:
    """In-place `bitwise_or`."""

def _method___ipow__(input: Tensor, other: Any) -> Tensor:
    """In-place `pow`."""

def _method___irshift__(input: Tensor, other: Any) -> Tensor:
    """In-place `bitwise_right_shift`."""

def _method___isub__(input: Tensor, other: Any) -> Tensor:
    """In-place `sub`."""

def _method___itruediv__(input: Tensor, other: Any) -> Tensor:
    """In-place `div`."""

def _method___ixor__(input: Tensor, other: Any) -> Tensor:
    """In-place `bitwise_xor`."""

def _method___le__(input: Tensor, other: Any) -> Tensor:
    """Return `input <= other`."""

def _method___lshift__(input: Tensor, other: Any) -> Tensor:
    """Return `input << other`."""

def _method___lt__(input: Tensor, other: Any) -> Tensor:
    """Return `input < other`."""

def _method___matmul__(input: Tensor, other: Any) -> Tensor:
    """Return `input @ other`. Vectors act as a row or a column, and leading dimensions broadcast."""

def _method___mod__(input: Tensor, other: Any) -> Tensor:
    """Return `input % other`, which has the sign of `other`."""

def _method___mul__(input: Tensor, other: Any) -> Tensor:
    """Return `input * other`."""

def _method___ne__(input: Tensor, other: Any) -> Tensor:
    """Return `input != other`."""

def _method___or__(input: Tensor, other: Any) -> Tensor:
    """Return `input | other`."""

def _method___pow__(input: Tensor, other: Any) -> Tensor:
    """Return `input ** exponent`."""

def _method___radd__(input: Tensor, other: Any) -> Tensor:
    """Return `input + alpha * other`."""

def _method___rand__(input: Tensor, other: Any) -> Tensor:
    """Return `input & other`."""

def _method___rfloordiv__(input: Tensor, other: Any) -> Tensor:
    """Return `input // other`."""

def _method___rlshift__(input: Tensor, other: Any) -> Tensor:
    """Return `input << other`."""

def _method___rmatmul__(input: Tensor, other: Any) -> Tensor:
    """Return `input @ other`. Vectors act as a row or a column, and leading dimensions broadcast."""

def _method___rmod__(input: Tensor, other: Any) -> Tensor:
    """Return `input % other`, which has the sign of `other`."""

def _method___rmul__(input: Tensor, other: Any) -> Tensor:
    """Return `input * other`."""

def _method___ror__(input: Tensor, other: Any) -> Tensor:
    """Return `input | other`."""

def _method___rpow__(input: Tensor, other: Any) -> Tensor:
    """Return `input ** exponent`."""

def _method___rrshift__(input: Tensor, other: Any) -> Tensor:
    """Return `input >> other`."""

def _method___rshift__(input: Tensor, other: Any) -> Tensor:
    """Return `input >> other`."""

def _method___rsub__(input: Tensor, other: Any) -> Tensor:
    """Return `input - alpha * other`."""

def _method___rtruediv__(input: Tensor, other: Any) -> Tensor:
    """Return `input / other`, rounded if `rounding_mode` is "trunc" or "floor"."""

def _method___rxor__(input: Tensor, other: Any) -> Tensor:
    """Return `input ^ other`."""

def _method___sub__(input: Tensor, other: Any) -> Tensor:
    """Return `input - alpha * other`."""

def _method___truediv__(input: Tensor, other: Any) -> Tensor:
    """Return `input / other`, rounded if `rounding_mode` is "trunc" or "floor"."""

def _method___xor__(input: Tensor, other: Any) -> Tensor:
    """Return `input ^ other`."""

def _method_add_(input: Tensor, other: Operand, *older: Tensor, alpha: float = 1) -> Tensor:
    """In-place `add`."""

def _method_addbmm_(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """In-place `addbmm`."""

def _method_addcdiv_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *older: Tensor, value: float = 1) -> Tensor:
    """In-place `addcdiv`."""

def _method_addcmul_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *older: Tensor, value: float = 1) -> Tensor:
    """In-place `addcmul`."""

def _method_addmm_(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """In-place `addmm`."""

def _method_addmv_(input: Tensor, mat: Tensor, vec: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """In-place `addmv`."""

def _method_addr_(input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """In-place `addr`."""

def _method_as_strided_(
    input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    """In-place `as_strided`."""

def _method_atan2_(input: Tensor, other: Operand) -> Tensor:
    """In-place `atan2`."""

def _method_baddbmm_(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """In-place `baddbmm`."""

def _method_bfloat16(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    """Return this tensor as bfloat16."""

def _method_bitwise_and_(input: Tensor, other: Operand) -> Tensor:
    """In-place `bitwise_and`."""

def _method_bitwise_left_shift_(input: Tensor, other: Operand) -> Tensor:
    """In-place `bitwise_left_shift`."""

def _method_bitwise_not_(input: Tensor) -> Tensor:
    """In-place `bitwise_not`."""

def _method_bitwise_or_(input: Tensor, other: Operand) -> Tensor:
    """In-place `bitwise_or`."""

def _method_bitwise_right_shift_(input: Tensor, other: Operand) -> Tensor:
    """In-place `bitwise_right_shift`."""

def _method_bitwise_xor_(input: Tensor, other: Operand) -> Tensor:
    """In-place `bitwise_xor`."""

def _method_bool(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    """Return this tensor as bool."""

def _method_byte(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    """Return this tensor as uint8."""

def _method_cdouble(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    """Return this tensor as complex128."""

def _method_cfloat(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    """Return this tensor as complex64."""

def _method_char(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    """Return this tensor as int8."""

def _method_conj_physical_(input: Tensor) -> Tensor:
    """In-place `conj_physical`."""

def _method_copysign_(input: Tensor, other: Operand) -> Tensor:
    """In-place `copysign`."""

def _method_cumprod_(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """In-place `cumprod`."""

def _method_cumsum_(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """In-place `cumsum`."""

def _method_digamma_(input: Tensor) -> Tensor:
    """In-place `digamma`."""

def _method_div_(input: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """In-place `div`."""

def _method_double(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    """Return this tensor as float64."""

def _method_eq_(input: Tensor, other: Operand) -> Tensor:
    """In-place `eq`."""

def _method_erfinv_(input: Tensor) -> Tensor:
    """In-place `erfinv`."""

def _method_float(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    """Return this tensor as float32."""

def _method_float_power_(input: Operand, exponent: Operand) -> Tensor:
    """In-place `float_power`."""

def _method_floor_divide_(input: Tensor, other: Operand) -> Tensor:
    """In-place `floor_divide`."""

def _method_fmod_(input: Tensor, other: Operand) -> Tensor:
    """In-place `fmod`."""

def _method_gcd_(input: Tensor, other: Tensor) -> Tensor:
    """In-place `gcd`."""

def _method_ge_(input: Tensor, other: Operand) -> Tensor:
    """In-place `ge`."""

def _method_gt_(input: Tensor, other: Operand) -> Tensor:
    """In-place `gt`."""

def _method_half(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    """Return this tensor as float16."""

def _method_heaviside_(input: Tensor, values: Tensor) -> Tensor:
    """In-place `heaviside`."""

def _method_hypot_(input: Tensor, other: Operand) -> Tensor:
    """In-place `hypot`."""

def _method_igamma_(input: Tensor, other: Tensor) -> Tensor:
    """In-place `igamma`."""

def _method_igammac_(input: Tensor, other: Tensor) -> Tensor:
    """In-place `igammac`."""

def _method_index_add_(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    """In-place `index_add`."""

def _method_index_copy_(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """In-place `index_copy`."""

def _method_index_fill_(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    """In-place `index_fill`."""

def _method_index_reduce_(
    input: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """In-place `index_reduce`."""

def _method_int(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    """Return this tensor as int32."""

def _method_lcm_(input: Tensor, other: Tensor) -> Tensor:
    """In-place `lcm`."""

def _method_le_(input: Tensor, other: Operand) -> Tensor:
    """In-place `le`."""

def _method_lerp_(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """In-place `lerp`."""

def _method_lgamma_(input: Tensor) -> Tensor:
    """In-place `lgamma`."""

def _method_logical_and_(input: Tensor, other: Operand) -> Tensor:
    """In-place `logical_and`."""

def _method_logical_not_(input: Tensor) -> Tensor:
    """In-place `logical_not`."""

def _method_logical_or_(input: Tensor, other: Operand) -> Tensor:
    """In-place `logical_or`."""

def _method_logical_xor_(input: Tensor, other: Operand) -> Tensor:
    """In-place `logical_xor`."""

def _method_long(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    """Return this tensor as int64."""

def _method_lt_(input: Tensor, other: Operand) -> Tensor:
    """In-place `lt`."""

def _method_masked_fill_(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """In-place `masked_fill`."""

def _method_masked_scatter_(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """In-place `masked_scatter`."""

def _method_mul_(input: Tensor, other: Operand) -> Tensor:
    """In-place `mul`."""

def _method_mvlgamma_(input: Tensor, p: int) -> Tensor:
    """In-place `mvlgamma`."""

def _method_ne_(input: Tensor, other: Operand) -> Tensor:
    """In-place `ne`."""

def _method_nextafter_(input: Tensor, other: Tensor) -> Tensor:
    """In-place `nextafter`."""

def _method_polygamma_(input: Tensor, n: int) -> Tensor:
    """In-place `polygamma`."""

def _method_pow_(input: Operand, exponent: Operand) -> Tensor:
    """In-place `pow`."""

def _method_put_(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """In-place `put`."""

def _method_remainder_(input: Tensor, other: Operand) -> Tensor:
    """In-place `remainder`."""

def _method_renorm_(input: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    """In-place `renorm`."""

def _method_scatter_(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Operand | None = None,
    reduce: str | None = None,
) -> Tensor:
    """In-place `scatter`."""

def _method_scatter_add_(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """In-place `scatter_add`."""

def _method_scatter_reduce_(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """In-place `scatter_reduce`."""

def _method_sgn_(input: Tensor) -> Tensor:
    """In-place `sgn`."""

def _method_short(input: Tensor, *, memory_format: formats.memory_format | None = None) -> Tensor:
    """Return this tensor as int16."""

def _method_sign_(input: Tensor) -> Tensor:
    """In-place `sign`."""

def _method_squeeze_(input: Tensor, dim: Dims | None = None, *more: int) -> Tensor:
    """In-place `squeeze`."""

def _method_sub_(input: Tensor, other: Operand, *older: Tensor, alpha: float = 1) -> Tensor:
    """In-place `sub`."""

def _method_swapaxes_(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """In-place `swapaxes`."""

def _method_t_(input: Tensor) -> Tensor:
    """In-place `t`."""

def _method_transpose_(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """In-place `transpose`."""

def _method_tril_(input: Tensor, diagonal: int = 0) -> Tensor:
    """In-place `tril`."""

def _method_triu_(input: Tensor, diagonal: int = 0) -> Tensor:
    """In-place `triu`."""

def _method_unsqueeze_(input: Tensor, dim: int) -> Tensor:
    """In-place `unsqueeze`."""

absolute = abs
absolute_ = abs_
arccos = acos
arccos_ = acos_
arccosh = acosh
arccosh_ = acosh_
arcsin = asin
arcsin_ = asin_
arcsinh = asinh
arcsinh_ = asinh_
arctan = atan
arctan2 = atan2
arctan_ = atan_
arctanh = atanh
arctanh_ = atanh_
clip = clamp
clip_ = clamp_
concat = cat
concatenate = cat
divide = div
fix = trunc
fix_ = trunc_
ger = outer
greater = gt
greater_equal = ge
is_neg = is_conj
less = lt
less_equal = le
moveaxis = movedim
multiply = mul
negative = neg
negative_ = neg_
not_equal = ne
resolve_neg = resolve_conj
row_stack = vstack
subtract = sub
swapdims = transpose
trapz = trapezoid
true_divide = div

class Methods:
    __abs__ = abs
    __add__ = _method___add__
    __and__ = _method___and__
    __array__ = _method___array__
    __array_wrap__ = _method___array_wrap__
    __bool__ = _method___bool__
    __complex__ = _method___complex__
    __contains__ = _method___contains__
    __delitem__ = _method___delitem__
    __dlpack__ = _method___dlpack__
    __dlpack_device__ = _method___dlpack_device__
    __eq__ = _method___eq__  # type: ignore[assignment]
    __float__ = _method___float__
    __floordiv__ = _method___floordiv__
    __ge__ = _method___ge__
    __getitem__ = _method___getitem__
    __gt__ = _method___gt__
    __iadd__ = _method___iadd__
    __iand__ = _method___iand__
    __ifloordiv__ = _method___ifloordiv__
    __ilshift__ = _method___ilshift__
    __imod__ = _method___imod__
    __imul__ = _method___imul__
    __index__ = _method___index__
    __int__ = _method___int__
    __invert__ = _method___invert__
    __ior__ = _method___ior__
    __ipow__ = _method___ipow__
    __irshift__ = _method___irshift__
    __isub__ = _method___isub__
    __itruediv__ = _method___itruediv__
    __ixor__ = _method___ixor__
    __le__ = _method___le__
    __lshift__ = _method___lshift__
    __lt__ = _method___lt__
    __matmul__ = _method___matmul__
    __mod__ = _method___mod__
    __mul__ = _method___mul__
    __ne__ = _method___ne__  # type: ignore[assignment]
    __neg__ = neg
    __or__ = _method___or__
    __pos__ = _method___pos__
    __pow__ = _method___pow__
    __radd__ = _method___radd__
    __rand__ = _method___rand__
    __reversed__ = _method___reversed__
    __rfloordiv__ = _method___rfloordiv__
    __rlshift__ = _method___rlshift__
    __rmatmul__ = _method___rmatmul__
    __rmod__ = _method___rmod__
    __rmul__ = _method___rmul__
    __ror__ = _method___ror__
    __rpow__ = _method___rpow__
    __rrshift__ = _method___rrshift__
    __rshift__ = _method___rshift__
    __rsub__ = _method___rsub__
    __rtruediv__ = _method___rtruediv__
    __rxor__ = _method___rxor__
    __setitem__ = _method___setitem__
    __sub__ = _method___sub__
    __truediv__ = _method___truediv__
    __xor__ = _method___xor__
    abs = abs
    abs_ = abs_
    absolute = abs
    absolute_ = abs_
    acos = acos
    acos_ = acos_
    acosh = acosh
    acosh_ = acosh_
    add = add
    add_ = _method_add_
    addbmm = addbmm
    addbmm_ = _method_addbmm_
    addcdiv = addcdiv
    addcdiv_ = _method_addcdiv_
    addcmul = addcmul
    addcmul_ = _method_addcmul_
    addmm = addmm
    addmm_ = _method_addmm_
    addmv = addmv
    addmv_ = _method_addmv_
    addr = addr
    addr_ = _method_addr_
    adjoint = adjoint
    all = all
    allclose = allclose
    amax = amax
    amin = amin
    aminmax = aminmax
    angle = angle
    any = any
    apply_ = _method_apply_
    arccos = acos
    arccos_ = acos_
    arccosh = acosh
    arccosh_ = acosh_
    arcsin = asin
    arcsin_ = asin_
    arcsinh = asinh
    arcsinh_ = asinh_
    arctan = atan
    arctan2 = atan2
    arctan2_ = _method_atan2_
    arctan_ = atan_
    arctanh = atanh
    arctanh_ = atanh_
    argmax = argmax
    argmin = argmin
    argsort = argsort
    argwhere = argwhere
    as_strided = as_strided
    as_strided_ = _method_as_strided_
    as_strided_scatter = as_strided_scatter
    asin = asin
    asin_ = asin_
    asinh = asinh
    asinh_ = asinh_
    atan = atan
    atan2 = atan2
    atan2_ = _method_atan2_
    atan_ = atan_
    atanh = atanh
    atanh_ = atanh_
    backward = _method_backward
    baddbmm = baddbmm
    baddbmm_ = _method_baddbmm_
    bernoulli = bernoulli
    bernoulli_ = _method_bernoulli_
    bfloat16 = _method_bfloat16
    bincount = bincount
    bitwise_and = bitwise_and
    bitwise_and_ = _method_bitwise_and_
    bitwise_left_shift = bitwise_left_shift
    bitwise_left_shift_ = _method_bitwise_left_shift_
    bitwise_not = bitwise_not
    bitwise_not_ = _method_bitwise_not_
    bitwise_or = bitwise_or
    bitwise_or_ = _method_bitwise_or_
    bitwise_right_shift = bitwise_right_shift
    bitwise_right_shift_ = _method_bitwise_right_shift_
    bitwise_xor = bitwise_xor
    bitwise_xor_ = _method_bitwise_xor_
    bmm = bmm
    bool = _method_bool
    broadcast_to = broadcast_to
    byte = _method_byte
    cauchy_ = _method_cauchy_
    cdouble = _method_cdouble
    ceil = ceil
    ceil_ = ceil_
    cfloat = _method_cfloat
    chalf = _method_chalf
    char = _method_char
    cholesky = cholesky
    cholesky_inverse = cholesky_inverse
    cholesky_solve = cholesky_solve
    chunk = chunk
    clamp = clamp
    clamp_ = clamp_
    clamp_max = clamp_max
    clamp_max_ = clamp_max_
    clamp_min = clamp_min
    clamp_min_ = clamp_min_
    clip = clamp
    clip_ = clamp_
    clone = clone
    conj = conj
    conj_physical = conj_physical
    conj_physical_ = _method_conj_physical_
    contiguous = _method_contiguous
    copy_ = _method_copy_
    copysign = copysign
    copysign_ = _method_copysign_
    corrcoef = corrcoef
    cos = cos
    cos_ = cos_
    cosh = cosh
    cosh_ = cosh_
    count_nonzero = count_nonzero
    cov = cov
    cpu = _method_cpu
    cross = cross
    cuda = _method_cuda
    cummax = cummax
    cummin = cummin
    cumprod = cumprod
    cumprod_ = _method_cumprod_
    cumsum = cumsum
    cumsum_ = _method_cumsum_
    data_ptr = _method_data_ptr
    deg2rad = deg2rad
    deg2rad_ = deg2rad_
    dense_dim = _method_dense_dim
    det = det
    detach = detach
    detach_ = _method_detach_
    diag = diag
    diag_embed = diag_embed
    diagflat = diagflat
    diagonal = diagonal
    diagonal_scatter = diagonal_scatter
    diff = diff
    digamma = digamma
    digamma_ = _method_digamma_
    dim = _method_dim
    dim_order = _method_dim_order
    dist = dist
    div = div
    div_ = _method_div_
    divide = div
    divide_ = _method_div_
    dot = dot
    double = _method_double
    dsplit = dsplit
    element_size = _method_element_size
    eq = eq
    eq_ = _method_eq_
    equal = equal
    erf = erf
    erf_ = erf_
    erfc = erfc
    erfc_ = erfc_
    erfinv = erfinv
    erfinv_ = _method_erfinv_
    exp = exp
    exp2 = exp2
    exp2_ = exp2_
    exp_ = exp_
    expand = _method_expand
    expand_as = _method_expand_as
    expm1 = expm1
    expm1_ = expm1_
    exponential_ = _method_exponential_
    fill_ = _method_fill_
    fill_diagonal_ = _method_fill_diagonal_
    fix = trunc
    fix_ = trunc_
    flatten = flatten
    flip = flip
    fliplr = fliplr
    flipud = flipud
    float = _method_float
    float_power = float_power
    float_power_ = _method_float_power_
    floor = floor
    floor_ = floor_
    floor_divide = floor_divide
    floor_divide_ = _method_floor_divide_
    fmax = fmax
    fmin = fmin
    fmod = fmod
    fmod_ = _method_fmod_
    frac = frac
    frac_ = frac_
    frexp = frexp
    gather = gather
    gcd = gcd
    gcd_ = _method_gcd_
    ge = ge
    ge_ = _method_ge_
    geometric_ = _method_geometric_
    geqrf = geqrf
    ger = outer
    get_device = _method_get_device
    greater = gt
    greater_ = _method_gt_
    greater_equal = ge
    greater_equal_ = _method_ge_
    gt = gt
    gt_ = _method_gt_
    half = _method_half
    heaviside = heaviside
    heaviside_ = _method_heaviside_
    histc = histc
    histogram = histogram
    hsplit = hsplit
    hypot = hypot
    hypot_ = _method_hypot_
    i0 = i0
    i0_ = i0_
    igamma = igamma
    igamma_ = _method_igamma_
    igammac = igammac
    igammac_ = _method_igammac_
    index_add = index_add
    index_add_ = _method_index_add_
    index_copy = index_copy
    index_copy_ = _method_index_copy_
    index_fill = index_fill
    index_fill_ = _method_index_fill_
    index_put = index_put
    index_put_ = index_put_
    index_reduce = index_reduce
    index_reduce_ = _method_index_reduce_
    index_select = index_select
    inner = inner
    int = _method_int
    inverse = inverse
    is_complex = is_complex
    is_conj = is_conj
    is_contiguous = _method_is_contiguous
    is_floating_point = is_floating_point
    is_inference = is_inference
    is_neg = is_conj
    is_nonzero = is_nonzero
    is_pinned = _method_is_pinned
    is_same_size = is_same_size
    is_set_to = _method_is_set_to
    is_shared = _method_is_shared
    is_signed = is_signed
    isclose = isclose
    isfinite = isfinite
    isinf = isinf
    isnan = isnan
    isneginf = isneginf
    isposinf = isposinf
    isreal = isreal
    istft = istft
    item = _method_item
    kron = kron
    kthvalue = kthvalue
    lcm = lcm
    lcm_ = _method_lcm_
    ldexp = ldexp
    ldexp_ = ldexp_
    le = le
    le_ = _method_le_
    lerp = lerp
    lerp_ = _method_lerp_
    less = lt
    less_ = _method_lt_
    less_equal = le
    less_equal_ = _method_le_
    lgamma = lgamma
    lgamma_ = _method_lgamma_
    log = log
    log10 = log10
    log10_ = log10_
    log1p = log1p
    log1p_ = log1p_
    log2 = log2
    log2_ = log2_
    log_ = log_
    log_normal_ = _method_log_normal_
    log_softmax = log_softmax
    logaddexp = logaddexp
    logaddexp2 = logaddexp2
    logcumsumexp = logcumsumexp
    logdet = logdet
    logical_and = logical_and
    logical_and_ = _method_logical_and_
    logical_not = logical_not
    logical_not_ = _method_logical_not_
    logical_or = logical_or
    logical_or_ = _method_logical_or_
    logical_xor = logical_xor
    logical_xor_ = _method_logical_xor_
    logit = logit
    logit_ = logit_
    logsumexp = logsumexp
    long = _method_long
    lt = lt
    lt_ = _method_lt_
    lu = lu
    lu_solve = lu_solve
    map_ = _method_map_
    masked_fill = masked_fill
    masked_fill_ = _method_masked_fill_
    masked_scatter = masked_scatter
    masked_scatter_ = _method_masked_scatter_
    masked_select = masked_select
    matmul = matmul
    matrix_exp = matrix_exp
    matrix_power = matrix_power
    max = max
    maximum = maximum
    mean = mean
    median = median
    min = min
    minimum = minimum
    mm = mm
    mode = mode
    moveaxis = movedim
    movedim = movedim
    msort = msort
    mul = mul
    mul_ = _method_mul_
    multinomial = multinomial
    multiply = mul
    multiply_ = _method_mul_
    mv = mv
    mvlgamma = mvlgamma
    mvlgamma_ = _method_mvlgamma_
    nan_to_num = nan_to_num
    nan_to_num_ = nan_to_num_
    nanmean = nanmean
    nanmedian = nanmedian
    nanquantile = nanquantile
    nansum = nansum
    narrow = narrow
    narrow_copy = narrow_copy
    ndimension = _method_dim
    ne = ne
    ne_ = _method_ne_
    neg = neg
    neg_ = neg_
    negative = neg
    negative_ = neg_
    nelement = _method_nelement
    new = _method_new
    new_empty = _method_new_empty
    new_empty_strided = _method_new_empty_strided
    new_full = _method_new_full
    new_ones = _method_new_ones
    new_tensor = _method_new_tensor
    new_zeros = _method_new_zeros
    nextafter = nextafter
    nextafter_ = _method_nextafter_
    nonzero = nonzero
    nonzero_static = nonzero_static
    norm = norm
    normal_ = _method_normal_
    not_equal = ne
    not_equal_ = _method_ne_
    numel = numel
    numpy = _method_numpy
    orgqr = orgqr
    ormqr = ormqr
    outer = outer
    permute = permute
    pin_memory = _method_pin_memory
    pinverse = pinverse
    polygamma = _method_polygamma
    polygamma_ = _method_polygamma_
    positive = positive
    pow = pow
    pow_ = _method_pow_
    prod = prod
    put = put
    put_ = _method_put_
    qr = qr
    quantile = quantile
    rad2deg = rad2deg
    rad2deg_ = rad2deg_
    random_ = _method_random_
    ravel = ravel
    reciprocal = reciprocal
    reciprocal_ = reciprocal_
    record_stream = _method_record_stream
    register_hook = _method_register_hook
    register_post_accumulate_grad_hook = _method_register_post_accumulate_grad_hook
    relu = relu
    relu_ = relu_
    remainder = remainder
    remainder_ = _method_remainder_
    renorm = renorm
    renorm_ = _method_renorm_
    repeat = _method_repeat
    repeat_interleave = repeat_interleave
    requires_grad_ = _method_requires_grad_
    reshape = reshape
    reshape_as = _method_reshape_as
    resize_ = _method_resize_
    resize_as_ = _method_resize_as_
    resolve_conj = resolve_conj
    resolve_neg = resolve_conj
    retain_grad = _method_retain_grad
    roll = roll
    rot90 = rot90
    round = round
    round_ = round_
    rsqrt = rsqrt
    rsqrt_ = rsqrt_
    scatter = scatter
    scatter_ = _method_scatter_
    scatter_add = scatter_add
    scatter_add_ = _method_scatter_add_
    scatter_reduce = scatter_reduce
    scatter_reduce_ = _method_scatter_reduce_
    select = select
    select_scatter = select_scatter
    set_ = _method_set_
    sgn = sgn
    sgn_ = _method_sgn_
    share_memory_ = _method_share_memory_
    short = _method_short
    sigmoid = sigmoid
    sigmoid_ = sigmoid_
    sign = sign
    sign_ = _method_sign_
    signbit = signbit
    sin = sin
    sin_ = sin_
    sinc = sinc
    sinc_ = sinc_
    sinh = sinh
    sinh_ = sinh_
    size = _method_size
    slice_scatter = slice_scatter
    slogdet = slogdet
    softmax = softmax
    sort = sort
    sparse_dim = _method_sparse_dim
    sparse_mask = _method_sparse_mask
    split = _method_split
    split_with_sizes = split_with_sizes
    sqrt = sqrt
    sqrt_ = sqrt_
    square = square
    square_ = square_
    squeeze = squeeze
    squeeze_ = _method_squeeze_
    std = std
    stft = stft
    storage = _method_storage
    storage_offset = _method_storage_offset
    stride = _method_stride
    sub = sub
    sub_ = _method_sub_
    subtract = sub
    subtract_ = _method_sub_
    sum = sum
    sum_to_size = _method_sum_to_size
    svd = svd
    swapaxes = swapaxes
    swapaxes_ = _method_swapaxes_
    swapdims = transpose
    swapdims_ = _method_transpose_
    t = t
    t_ = _method_t_
    take = take
    take_along_dim = take_along_dim
    tan = tan
    tan_ = tan_
    tanh = tanh
    tanh_ = tanh_
    tensor_split = tensor_split
    tile = tile
    to = _method_to
    to_dense = _method_to_dense
    to_sparse = _method_to_sparse
    to_sparse_coo = _method_to_sparse_coo
    to_sparse_csc = _method_to_sparse_csc
    to_sparse_csr = _method_to_sparse_csr
    tolist = _method_tolist
    topk = topk
    trace = trace
    transpose = transpose
    transpose_ = _method_transpose_
    triangular_solve = triangular_solve
    tril = tril
    tril_ = _method_tril_
    triu = triu
    triu_ = _method_triu_
    true_divide = div
    true_divide_ = _method_div_
    trunc = trunc
    trunc_ = trunc_
    type = _method_type
    type_as = _method_type_as
    unbind = unbind
    unflatten = unflatten
    unfold = _method_unfold
    uniform_ = _method_uniform_
    unique = unique
    unique_consecutive = unique_consecutive
    unsafe_chunk = unsafe_chunk
    unsafe_split = unsafe_split
    unsafe_split_with_sizes = unsafe_split_with_sizes
    unsqueeze = unsqueeze
    unsqueeze_ = _method_unsqueeze_
    untyped_storage = _method_untyped_storage
    var = var
    vdot = vdot
    view = _method_view
    view_as = _method_view_as
    vsplit = vsplit
    where = _method_where
    xlogy = xlogy
    xlogy_ = xlogy_
    zero_ = _method_zero_
