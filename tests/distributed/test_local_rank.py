"""Each rank gets its own GPU under a launcher that gives no local rank, such as MS-MPI's."""

import pytest

# Two pretend GPUs. Each process prints its variables and the GPU that it would open.
REPORT = """
import os, sys, types
import gradpy
from gradpy.backends.gpu.runtime import adapters

info = {"adapter_type": "DiscreteGPU"}
adapters.ranked = lambda found: [types.SimpleNamespace(info=info, number=each) for each in range(2)]
place = [os.environ[each] for each in ("RANK", "LOCAL_RANK", "LOCAL_WORLD_SIZE")]
sys.stdout.write(f"{' '.join(place)} {adapters.at(adapters.current_index()).number}\\n")
"""
NO_LOCAL_RANK = "import os\ndel os.environ['MPI_LOCALRANKID'], os.environ['MPI_LOCALNRANKS']\n"
WITHOUT_MPI = "import sys; sys.modules['mpi4py'] = None\n"


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"PMI_RANK": "0", "PMI_SIZE": "2"}, "0 0 2 0"),
        ({"PMI_RANK": "1", "PMI_SIZE": "2"}, "1 1 2 1"),
        ({"PMI_RANK": "3", "PMI_SIZE": "4"}, "3 3 4 1"),
        ({"PMIX_RANK": "1"}, "1 1 2 1"),
        ({"PMI_RANK": "3", "PMI_SIZE": "4", "LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "1"}, "3 0 1 0"),
    ],
)
def test_without_mpi_the_ranks_count_as_one_machines(launch, variables, expected):
    result = launch("-c", WITHOUT_MPI + REPORT, ranks=None, GRADPY_DEVICE="", **variables)
    assert (result.returncode, result.stdout) == (0, f"{expected}\n"), result.stderr


def test_an_mpi_that_does_not_know_the_launcher_is_not_believed(launch):
    result = launch("-c", REPORT, ranks=None, GRADPY_DEVICE="", PMI_RANK="1", PMI_SIZE="2")
    assert (result.returncode, result.stdout) == (0, "1 1 2 1\n"), result.stderr


def test_mpi_tells_which_ranks_share_a_machine(launch):
    # MPICH deals the ranks in turn to two pretend machines, so the rank alone would put 0 and 2 on one GPU.
    script = f"{NO_LOCAL_RANK}{REPORT}gradpy.distributed.init_process_group()\ngradpy.distributed.barrier()"
    result = launch("-c", script, ranks=4, GRADPY_DEVICE="", MPIR_CVAR_NUM_CLIQUES="2")
    assert result.returncode == 0, result.stderr
    assert sorted(result.stdout.splitlines()) == ["0 0 2 0", "1 0 2 0", "2 1 2 1", "3 1 2 1"]
