"""`SummaryWriter`, read back with TensorBoard's reader and compared with PyTorch's."""

import io
import multiprocessing
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.utils.tensorboard
from matplotlib.figure import Figure
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

import gradpy
from gradpy import nn
from gradpy.utils.tensorboard import SummaryWriter


def log_everything(writer, tensor):
    random = np.random.default_rng(0)

    def uniform(*shape):
        return tensor(random.random(shape, np.float32))

    writer.add_scalar("a/b", uniform(1).requires_grad_(), tensor(3))
    writer.add_scalar("wide", 0.1, 1, new_style=True, double_precision=True)
    writer.add_scalar("narrow", tensor(1.5).bfloat16(), new_style=True)
    writer.add_scalars("a/c", {"x": 1, "y": np.float32(2)}, 4)
    writer.add_tensor("floats", uniform(2, 3))
    writer.add_tensor("longs", tensor([1, 2]))
    writer.add_text("note", "é <b>", 2)
    for options in ({}, {"bins": "auto"}, {"bins": 23, "max_bins": 5}):
        writer.add_histogram("h", uniform(100) - 0.5, 1, **options)
    writer.add_histogram_raw("raw", 0, 2, 3, 3, 5, [1, 2], [2, 1])
    writer.add_image("rgb", uniform(3, 4, 5))
    writer.add_image("grey", random.normal(size=(4, 5)), dataformats="WH")
    writer.add_image("rgba", random.integers(256, size=(4, 5, 4), dtype=np.uint8), dataformats="HWC")
    writer.add_images("grid", uniform(11, 1, 4, 5))
    writer.add_image_with_boxes("boxes", uniform(3, 20, 20), tensor([[2, 3, 15, 12]]), rescale=2)
    figure = Figure((1, 1))
    figure.add_subplot().plot([1, 3, 2])
    writer.add_figure("figure", figure)
    writer.add_audio("sound", uniform(1, 50), sample_rate=8000)
    writer.add_pr_curve("pr", tensor(random.random(40) > 0.5), uniform(40), 1, 11, random.random(40))
    writer.add_custom_scalars({"c": {"lines": ["Multiline", ["a", "b"]], "band": ["Margin", ["a", "b", "c"]]}})
    writer.add_mesh("mesh", uniform(1, 4, 3), faces=tensor([[[0, 1, 2]]]), config_dict={"camera": {"fov": 75}})
    writer.add_hparams({"kind": "sgd", "skipped": None}, {"score": 0.5}, {"kind": ["sgd", "adam"]}, "first", 2)
    writer.add_hparams({"flag": True}, {}, run_name="second")
    writer.add_embedding(uniform(5, 2), list("abcde"), uniform(5, 1, 3, 3), 7, "a/b")
    writer.add_embedding(uniform(2, 2), [[1, "x"], [2, "y"]], metadata_header=["n", "name"])


def contents(folder):
    found = {}
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        if "tfevents" in path.name:
            found[path.parent.relative_to(folder)] = events = list(LegacyEventFileLoader(str(path)).Load())
            for event in events:
                event.ClearField("wall_time")
        else:
            found[path.relative_to(folder)] = path.read_bytes()
    return found


def test_the_files_are_pytorchs(tmp_path):
    for library, kind in ((gradpy, SummaryWriter), (torch, torch.utils.tensorboard.SummaryWriter)):
        with kind(tmp_path / library.__name__, purge_step=2) as writer:
            log_everything(writer, library.tensor)
    ours, theirs = contents(tmp_path / "gradpy"), contents(tmp_path / "torch")
    assert ours.keys() == theirs.keys()
    for name in theirs:
        assert ours[name] == theirs[name]


def test_video_labels_and_odd_text(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_video("clip", np.linspace(0, 1, 4).reshape(1, 4, 1, 1, 1) * np.ones((3, 4, 1, 5, 6)), fps=10)
        writer.add_image_with_boxes("boxes", np.ones((3, 40, 40)), np.array([[2, 2, 38, 38]]), labels="cat")
        writer.add_embedding(np.eye(2), ["a\tb", "c\nd"])
    events = EventAccumulator(str(tmp_path)).Reload()
    clip, boxes = (Image.open(io.BytesIO(events.Images(tag)[0].encoded_image_string)) for tag in ("clip", "boxes"))
    assert (clip.size, clip.n_frames, clip.info["duration"]) == ((12, 10), 4, 100)
    assert np.asarray(boxes)[25:37, 4:20].sum(2).min() < 100
    assert (tmp_path / "00000/default/metadata.tsv").read_text() == "a b\nc d\n"


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3), nn.Dropout())
        self.rnn = nn.GRU(3, 2)

    def forward(self, x, extra):
        y = self.body(self.body(x)) + x
        y[0] = extra["row"]
        return {"last": self.rnn(y)[1]}


def test_graph(tmp_path, on_cpu):
    model = Net()
    model.rnn.eval()
    with SummaryWriter(tmp_path) as writer:
        writer.add_graph(model, (gradpy.ones(4, 3), {"row": gradpy.ones(3)}))
        with pytest.raises(RuntimeError):
            writer.add_graph(model, (gradpy.ones(4, 5), None))
    assert model.body[1].training and not model.rnn.training and not model._forward_hooks
    assert model.body[1].num_batches_tracked == 0
    graph = EventAccumulator(str(tmp_path)).Reload().Graph()
    nodes, layer = {node.name: node for node in graph.node}, "Net/Sequential[body]/Linear[0]/"
    assert len(nodes) == len(graph.node)
    assert nodes[layer + "linear"].input == ["input/input", layer + "weight", layer + "bias"]
    assert nodes["Net/add"].input == ["Net/Sequential[body]/Dropout[2]/dropout#2", "input/input"]
    assert [each.size for each in nodes["output/output"].attr["_output_shapes"].list.shape[0].dim] == [1, 2]

    def sources(name):
        return {name}.union(*(sources(each.partition(":")[0]) for each in nodes[name].input))

    assert {"input/input", "input/input#2", "Net/setitem"} <= sources("output/output")


def log_steps(writer, start):
    with writer:
        for step in range(start, start + 30):
            writer.add_scalar("x", step, step)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forks_copies_and_closed_writers_go_on(tmp_path):
    writer = SummaryWriter(tmp_path)
    child = multiprocessing.get_context("fork").Process(target=log_steps, args=(writer, 0), daemon=True)
    child.start()
    child.join(30)
    log_steps(pickle.loads(pickle.dumps(writer)), 30)
    log_steps(writer, 60)
    log_steps(writer, 90)
    files = [LegacyEventFileLoader(str(path)).Load() for path in tmp_path.iterdir()]
    assert sorted(event.step for file in files for event in file if event.summary.value) == list(range(120))


def test_bad_values(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        for error, method, *args in [
            (AssertionError, "add_scalar", "x", np.ones(2)),
            (NotImplementedError, "add_scalar", "x", None),
            (ValueError, "add_histogram", "x", np.array([np.nan])),
            (AssertionError, "add_image", "x", np.ones((4, 4))),
            (TypeError, "add_image", "x", np.ones((9, 9, 3))),
            (ValueError, "add_hparams", {"x": [1]}, {}),
            (AssertionError, "add_embedding", np.eye(2), ["a"]),
        ]:
            with pytest.raises(error):
                getattr(writer, method)(*args)
    assert len(list(tmp_path.iterdir())) == 1


def test_without_the_package():
    code = "import sys; sys.modules['tensorboard'] = None; import gradpy; print('ok'); import gradpy.utils.tensorboard"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "ok\n" and "pip install tensorboard" in result.stderr
