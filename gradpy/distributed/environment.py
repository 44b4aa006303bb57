"""Reads this process's place in the job from the launcher's variables, and publishes it in torchrun's."""

from __future__ import annotations

import os

# MPICH and its kin, then Open MPI. MS-MPI sets only the first two of MPICH's.
_SOURCES = {
    "RANK": ("PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK"),
    "WORLD_SIZE": ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE"),
    "LOCAL_RANK": ("MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK"),
    "LOCAL_WORLD_SIZE": ("MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"),
}
_OWNER = "GRADPY_RANK_PID"  # a rank's children inherit the launcher's variables, but are no ranks


def _from_launcher() -> dict[str, str]:
    return {name: os.environ[each] for name, sources in _SOURCES.items() for each in sources if each in os.environ}


def launched() -> bool:
    """Whether an MPI launcher started this process or an ancestor."""
    return "RANK" in _from_launcher()


def adopt() -> None:
    os.environ.update(_from_launcher())
    os.environ.setdefault(_OWNER, str(os.getpid()))


def lacks_local_place() -> bool:
    return "LOCAL_RANK" not in os.environ


def assume_one_machine() -> None:
    rank = os.environ["LOCAL_RANK"] = os.environ["RANK"]
    os.environ["LOCAL_WORLD_SIZE"] = str(expected_size() or int(rank) + 1)


def describes(rank: int, size: int) -> bool:
    """Whether MPI's view is the launcher's. Under another MPI's launcher, each process believes itself alone."""
    return os.environ["RANK"] == str(rank) and expected_size() in (None, size)


def is_rank() -> bool:
    """Whether this is the very process that the launcher started."""
    return os.environ.get(_OWNER) == str(os.getpid())


def expected_size() -> int | None:
    size = os.environ.get("WORLD_SIZE", "")
    return int(size) if size.isdigit() else None


def publish(rank: int, size: int, local_rank: int, local_size: int) -> None:
    os.environ.update(zip(_SOURCES, map(str, (rank, size, local_rank, local_size))))
