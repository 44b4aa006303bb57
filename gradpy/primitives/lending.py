"""Copies of GPU memory that are put off until the copy or the original is written."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import wrap
from gradpy.backends.array import Array, Storage
from gradpy.backends.base import COPY
from gradpy.core import dtypes
from gradpy.core.layout import contiguous


class _Borrower(Storage):
    """Uses the memory of `owner`, which it keeps alive."""

    __slots__ = ("owner",)

    def use(self, owner: Storage, loan: _Loan | None) -> None:
        self.owner, self.data, self.loan = owner, owner.data, loan
        if loan:
            loan.borrowers.add(self)


class _Loan:
    """The storages that read one owner's memory."""

    def __init__(self) -> None:
        self.borrowers: weakref.WeakSet[_Borrower] = weakref.WeakSet()

    def settle(self, writer: Storage) -> None:
        """Give `writer` memory that no other storage reads."""
        if isinstance(writer, _Borrower) and writer in self.borrowers:
            writer.use(_copied(writer), None)
            self.borrowers.remove(writer)
            return
        if borrowers := list(self.borrowers):
            copy, loan = _copied(writer), _Loan()
            for each in borrowers:
                each.use(copy, loan)
        writer.loan = None


def _copied(storage: Storage) -> Storage:
    words = contiguous(dtypes.int32, (storage.data.size // 4,))
    copy = storage.backend.empty(words)
    storage.backend.pointwise(COPY, dtypes.int32, [copy], [Array(storage, words)])
    return copy.storage


def _lent(storage: Storage) -> Storage:
    loan = storage.loan = storage.loan or _Loan()
    borrower = _Borrower(storage.backend, storage.data, storage.nbytes)
    borrower.use(storage.owner if isinstance(storage, _Borrower) and storage in loan.borrowers else storage, loan)
    return borrower


def lazy_copy(tensor: Tensor, copies: dict[Any, Any], copy_on_host: Callable[[Any], Any]) -> Tensor:
    """The values of `tensor` in memory of their own. Views of one storage stay so, if they are given one `copies`.

    NumPy can write to a cpu tensor unnoticed, so `copy_on_host` copies the array that holds it.
    """
    storage = tensor._array.storage
    if storage not in copies:
        on_gpu = storage.backend.device.type == "gpu"
        copies[storage] = (
            _lent(storage) if on_gpu else Storage(storage.backend, copy_on_host(storage.data), storage.nbytes)
        )
        copies[storage].meant_for = storage.meant_for
    return wrap(Array(copies[storage], tensor._array.layout))
