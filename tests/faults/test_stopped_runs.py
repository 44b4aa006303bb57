"""A save that is cut short, and a run that is killed and resumed."""

import os
import signal
import sys

import pytest

import gradpy

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs resource limits and signals")

# The system stops the write part of the way through: by killing the process, or with an error as a full disk does.
CUT_SHORT = """
import os, resource, signal, sys, gradpy

if sys.argv[1] == "named":
    vars(os).pop("O_TMPFILE", None)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL if sys.argv[2] == "killed" else signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
try:
    gradpy.save(gradpy.ones(100_000, device="cpu"), "saved/last.pt")
except OSError as error:
    print(error)
"""


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "saved" / "last.pt").parent.mkdir()
    gradpy.save("old", path)
    return path


def has_unnamed_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


@pytest.mark.parametrize("temporary", ["named", "unnamed"])
def test_a_killed_save_leaves_the_previous_file(run, path, temporary):
    run(CUT_SHORT, temporary, "killed", status=-signal.SIGXFSZ)
    assert gradpy.load(path) == "old"
    if temporary == "unnamed" and sys.platform == "linux" and has_unnamed_files(path.parent):
        assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("temporary", ["named", "unnamed"])
def test_a_save_without_room_raises_and_leaves_only_the_previous_file(run, path, temporary):
    assert "too large" in run(CUT_SHORT, temporary, "refused")
    assert gradpy.load(path) == "old"
    assert list(path.parent.iterdir()) == [path]


def test_a_system_that_cannot_name_a_finished_file_still_saves(path, monkeypatch):
    def refuse(*args, **options):
        raise FileNotFoundError("no /proc")

    monkeypatch.setattr(os, "link", refuse)
    path.chmod(0o640)
    gradpy.save("new", path)
    assert (gradpy.load(path), path.stat().st_mode & 0o777, list(path.parent.iterdir())) == ("new", 0o640, [path])


TRAINING = """
import os, signal, sys, gradpy
from gradpy import nn, optim
from gradpy.utils.data import DataLoader, Dataset

class Noisy(Dataset):
    def __len__(self):
        return 24

    def __getitem__(self, index):
        return gradpy.randn(8) + index, index % 4

def train(path, kill_at=None):
    model = nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 4))
    optimizer = optim.AdamW(model.parameters())
    scheduler = optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=18)
    parts, first, seen = {"model": model, "optimizer": optimizer, "scheduler": scheduler}, 0, []
    if os.path.exists(path):
        saved = gradpy.load(path)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        gradpy.set_rng_state(saved["random"])
        first, seen = saved["epoch"] + 1, saved["seen"]
    for epoch in range(first, 3):
        for workers in 0, 2:
            for x, y in DataLoader(Noisy(), 8, shuffle=True, num_workers=workers):
                optimizer.zero_grad()
                nn.functional.cross_entropy(model(x), y).backward()
                optimizer.step()
                scheduler.step()
                seen.append(y.tolist())
                if len(seen) == kill_at:
                    os.kill(os.getpid(), signal.SIGKILL)
        state = {name: part.state_dict() for name, part in parts.items()}
        gradpy.save(state | {"epoch": epoch, "random": gradpy.get_rng_state(), "seen": seen}, path)

if __name__ == "__main__":
    if sys.argv[1] == "resume":
        train("broken.pt")  # unseeded
    else:
        for path, kill_at in ("whole.pt", None), ("broken.pt", 8):
            gradpy.manual_seed(1)
            train(path, kill_at)
"""


def test_a_killed_run_resumes_bit_for_bit(run, tmp_path):
    run(TRAINING, "start", status=-signal.SIGKILL)
    assert gradpy.load(tmp_path / "broken.pt")["epoch"] == 0
    run(TRAINING, "resume")
    whole, resumed = (gradpy.load(tmp_path / name, "cpu") for name in ("whole.pt", "broken.pt"))
    assert whole["seen"][:6] != whole["seen"][6:12]
    assert exact(resumed) == exact(whole)


def exact(value):
    if isinstance(value, dict):
        return {key: exact(each) for key, each in value.items()}
    return value.numpy().tobytes() if isinstance(value, gradpy.Tensor) else value
