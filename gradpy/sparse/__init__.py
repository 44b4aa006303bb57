"""Sparse tensors' own functions. Importing this also gives them the rules for ops such as `add` and `matmul`."""

from gradpy._tensor import Tensor as Tensor
from gradpy.ops.sparse import sparse_coo_tensor
from gradpy.ops.sparse_tensor import SparseTensor
from gradpy.sparse import arithmetic, conversion, rearranging  # noqa: F401, for their rules
from gradpy.sparse.conversion import FloatTensor
from gradpy.sparse.products import addmm, mm, sampled_addmm, spmm
from gradpy.sparse.reduction import log_softmax, softmax, sum

__all__ = ["FloatTensor", "addmm", "log_softmax", "mm", "sampled_addmm", "softmax", "sparse_coo_tensor", "spmm", "sum"]

SparseMatrix = SparseTensor  # its name in older pickles
