"""Collectives and `DistributedDataParallel`, in jobs of several sizes. `rank_checks.py` has the checks."""

import pytest
import rank_checks


@pytest.mark.parametrize(("ranks", "device"), [(2, ""), (3, "cpu"), (None, "cpu")])
def test_every_rank_passes_every_check(launch, tmp_path, ranks, device):
    result = launch(rank_checks.__file__, tmp_path, ranks=ranks, GRADPY_DEVICE=device)
    assert result.returncode == 0, result.stderr
    assert {each.name for each in tmp_path.iterdir()} == {
        f"{name}.{rank}" for name in rank_checks.CHECKS for rank in range(ranks or 1)
    }
