"""The names by which scripts choose a backend and a reduction."""

from __future__ import annotations

import enum


class Backend(enum.StrEnum):
    """The backends that scripts ask for. Each of them is MPI here."""

    GLOO = "gloo"
    MPI = "mpi"
    NCCL = "nccl"
    UCC = "ucc"
    XCCL = "xccl"

    default_device_backend_map = enum.nonmember({"cpu": "gloo", "cuda": "nccl", "gpu": "nccl"})


class ReduceOp(enum.Enum):
    """How `all_reduce` and `reduce` combine the ranks' elements. `AVG` of integers rounds toward zero."""

    SUM = enum.auto()
    AVG = enum.auto()
    PRODUCT = enum.auto()
    MIN = enum.auto()
    MAX = enum.auto()
    BAND = enum.auto()
    BOR = enum.auto()
    BXOR = enum.auto()


ReduceOp.RedOpType = ReduceOp  # type: ignore[attr-defined]  # PyTorch's class of the members


def backend_name(backend: str | None) -> str:
    """Also takes a backend for each device, as in "cpu:gloo,cuda:nccl"."""
    if backend is None:
        return Backend.MPI.value
    if not isinstance(backend, str):
        raise ValueError(f"a backend's name must be a string, got {backend!r}")
    if any(part.rpartition(":")[2] not in list(Backend) for part in backend.lower().split(",")):
        raise AssertionError(f"Unknown backend type {backend!r}: expected one of {', '.join(Backend)}")
    return backend.lower()
